package com.example.shop;

import java.util.Scanner;
import org.apache.ibatis.datasource.unpooled.UnpooledDataSource;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.apache.ibatis.session.SqlSessionFactoryBuilder;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;

/** For each ID that it reads, prints that user's name and the name of that order's buyer. */
final class Shop {
  private Shop() {}

  /** Takes the database's URL. Redis's address is in redis.properties. */
  public static void main(String[] args) {
    var database = new UnpooledDataSource("org.mariadb.jdbc.Driver", args[0], null);
    var configuration =
        new Configuration(new Environment("shop", new JdbcTransactionFactory(), database));
    configuration.addMapper(UserMapper.class);
    configuration.addMapper(OrderMapper.class);
    SqlSessionFactory sessions = new SqlSessionFactoryBuilder().build(configuration);

    var ids = new Scanner(System.in);
    while (ids.hasNextLong()) {
      long id = ids.nextLong();
      String names;
      // Results reach Redis only when their session closes, so the answer waits for that.
      try (SqlSession session = sessions.openSession()) {
        String user = session.getMapper(UserMapper.class).name(id);
        names = user + " " + session.getMapper(OrderMapper.class).buyer(id);
      }
      System.out.println(names);
    }
  }
}
