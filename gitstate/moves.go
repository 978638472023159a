package gitstate

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/kernel"
)

// errUnknownMove reports a move, or a part of one, that only another loopx can make.
var errUnknownMove = errors.New("this loopx does not know it")

// knownMove returns the listed move with this name, or nil. A listed name that ends
// in a dot stands for all that start with it.
func (s *Store) knownMove(name string) kernel.Move {
	for _, move := range s.moves {
		if listed := move.Name(); listed == name || strings.HasSuffix(listed, ".") && strings.HasPrefix(name, listed) {
			return move
		}
	}
	return nil
}

// KnowsMove reports whether the store's list has a move of this name.
func (s *Store) KnowsMove(name string) bool { return s.knownMove(name) != nil }

// DecodeMove returns the move with this name and data.
func (s *Store) DecodeMove(name string, data *yaml.Node) (kernel.Move, error) {
	listed := s.knownMove(name)
	if listed == nil {
		return nil, errUnknownMove
	}
	move := reflect.New(reflect.TypeOf(listed))
	move.Elem().Set(reflect.ValueOf(listed))
	if err := data.Load(move.Interface(), yaml.WithKnownFields()); err != nil {
		return nil, fmt.Errorf("%w: %w", errUnknownMove, err)
	}
	return move.Elem().Interface().(kernel.Move), nil
}
