//go:build !linux && !darwin

package cloneid

func placeOf(string) place { return place{} }
