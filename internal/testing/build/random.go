package build

import (
	"math/rand/v2"
	"slices"
)

// Pick returns one of the choices.
func Pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// Some keeps each choice with the given chance.
func Some[T any](random *rand.Rand, chance float64, choices ...T) []T {
	return slices.DeleteFunc(slices.Clone(choices), func(T) bool { return random.Float64() >= chance })
}
