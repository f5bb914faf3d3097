return {countRetrying(), countDead()}
