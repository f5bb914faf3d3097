package simredis

import (
	"crypto/sha1"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// scripts runs Lua for one Redis, whose lock the caller holds.
type scripts struct {
	state            *lua.LState
	byText, byDigest map[string]*lua.LFunction
	// running is the call of the script that runs now.
	running call
}

func newScripts() *scripts {
	s := &scripts{state: lua.NewState(), byText: map[string]*lua.LFunction{}, byDigest: map[string]*lua.LFunction{}}
	s.state.SetGlobal("redis", s.state.SetFuncs(s.state.NewTable(), map[string]lua.LGFunction{
		"call":    func(l *lua.LState) int { return s.call(l, true) },
		"pcall":   func(l *lua.LState) int { return s.call(l, false) },
		"sha1hex": func(l *lua.LState) int { return push(l, lua.LString(digest(l.CheckString(1)))) },
	}))
	s.state.SetGlobal("cjson", s.state.SetFuncs(s.state.NewTable(), map[string]lua.LGFunction{"decode": decodeJSON, "encode": encodeJSON}))
	return s
}

func digest(text string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(text))) }

func push(l *lua.LState, result lua.LValue) int {
	l.Push(result)
	return 1
}

// eval takes the script or its digest, the number of keys, the keys and the arguments.
func (s *scripts) eval(c call, byDigest bool, args []string) any {
	if !c.master {
		return Error("READONLY Can not run script with write flag on readonly replica")
	}
	script := s.byDigest[args[0]]
	if !byDigest {
		script = s.compile(args[0])
	} else if script == nil {
		return Error("NOSCRIPT No matching script. Please use EVAL.")
	}
	keys := number(args[1])
	s.state.SetGlobal("KEYS", s.list(args[2:2+keys]))
	s.state.SetGlobal("ARGV", s.list(args[2+keys:]))
	s.running = c
	if err := s.state.CallByParam(lua.P{Fn: script, NRet: 1, Protect: true}); err != nil {
		if failure, _ := errors.AsType[*lua.ApiError](err); failure.Object.Type() == lua.LTTable {
			return fromLua(failure.Object)
		}
		panic(err) // a fault of the script or of the simulation, which must not pass for an outage
	}
	defer s.state.Pop(1)
	return fromLua(s.state.Get(-1))
}

func (s *scripts) compile(text string) *lua.LFunction {
	if s.byText[text] == nil {
		script, err := s.state.LoadString(strings.Replace(text, "#!lua", "--", 1))
		if err != nil {
			panic(err)
		}
		s.byText[text], s.byDigest[digest(text)] = script, script
	}
	return s.byText[text]
}

func (s *scripts) list(words []string) *lua.LTable {
	list := s.state.CreateTable(len(words), 0)
	for _, word := range words {
		list.Append(lua.LString(word))
	}
	return list
}

func (s *scripts) call(l *lua.LState, raise bool) int {
	words := make([]string, l.GetTop())
	for i := range words {
		words[i] = l.Get(i + 1).String()
	}
	reply := s.running.execute(words[0], words[1:])
	if _, failed := reply.(Error); failed && raise {
		l.Error(toLua(l, reply), 0)
	}
	return push(l, toLua(l, reply))
}

func toLua(l *lua.LState, reply any) lua.LValue {
	switch reply := reply.(type) {
	case int:
		return lua.LNumber(reply)
	case string:
		return lua.LString(reply)
	case status:
		return withField(l, "ok", string(reply))
	case Error:
		return withField(l, "err", string(reply))
	case []any:
		list := l.CreateTable(len(reply), 0)
		for _, item := range reply {
			list.Append(toLua(l, item))
		}
		return list
	}
	return lua.LFalse
}

func withField(l *lua.LState, name, text string) *lua.LTable {
	table := l.CreateTable(0, 1)
	table.RawSetString(name, lua.LString(text))
	return table
}

func fromLua(result lua.LValue) any {
	switch result := result.(type) {
	case lua.LNumber:
		return int(result)
	case lua.LString:
		return string(result)
	case lua.LBool:
		if result {
			return 1
		}
	case *lua.LTable:
		if text, failed := result.RawGetString("err").(lua.LString); failed {
			return Error(text)
		}
		if text, simple := result.RawGetString("ok").(lua.LString); simple {
			return status(text)
		}
		list := []any{}
		for i := 1; result.RawGetInt(i) != lua.LNil; i++ {
			list = append(list, fromLua(result.RawGetInt(i)))
		}
		return list
	}
	return nil
}

// decodeJSON and encodeJSON take objects of texts, numbers and booleans.
func decodeJSON(l *lua.LState) int {
	var members map[string]any
	if err := json.Unmarshal([]byte(l.CheckString(1)), &members); err != nil {
		panic(err)
	}
	table := l.NewTable()
	for name, member := range members {
		switch member := member.(type) {
		case string:
			table.RawSetString(name, lua.LString(member))
		case float64:
			table.RawSetString(name, lua.LNumber(member))
		case bool:
			table.RawSetString(name, lua.LBool(member))
		}
	}
	return push(l, table)
}

func encodeJSON(l *lua.LState) int {
	members := map[string]lua.LValue{}
	l.CheckTable(1).ForEach(func(name, member lua.LValue) { members[name.String()] = member })
	text, err := json.Marshal(members)
	if err != nil {
		panic(err)
	}
	return push(l, lua.LString(text))
}
