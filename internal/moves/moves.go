// Package moves finds a move's type by its name, so that a move which was stored as
// data can be made again. A package that defines moves registers them as it starts.
package moves

import (
	"fmt"

	"go.yaml.in/yaml/v4"

	"loopx/kernel"
)

var decoders = map[string]func(data *yaml.Node) (kernel.Move, error){}

// Register makes a type of move known under its name.
func Register[M kernel.Move]() {
	var zero M
	decoders[zero.Name()] = func(data *yaml.Node) (kernel.Move, error) {
		var move M
		err := data.Decode(&move)
		return move, err
	}
}

// Decode gives the move with this name and data.
func Decode(name string, data *yaml.Node) (kernel.Move, error) {
	decode, known := decoders[name]
	if !known {
		return nil, fmt.Errorf("this loopx does not know the move %q", name)
	}
	return decode(data)
}
