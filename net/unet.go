package net

import (
	"fmt"

	"snapmri/device"
	"snapmri/internal/graph"
)

// unet is a U-Net in which every layer adds to a running sum, one for each level.
type unet struct {
	Network
	name   string
	widths []int
	clock  *graph.Node // features of the times, which scale each block's channels; nil in the encoder
}

// apply updates levels in place. Level l is half the size of level l-1; all but the first may start as nil.
func (u unet) apply(levels []*graph.Node) {
	for l := 1; l < len(levels); l++ {
		down := u.conv(fmt.Sprintf("%s.down.%d", u.name, l), device.Down, levels[l-1], u.widths[l], 0.4)
		levels[l] = u.block(fmt.Sprint("fall.", l), graph.Add(levels[l], down))
	}
	for l := len(levels) - 1; l >= 0; l-- {
		if l+1 < len(levels) {
			up := u.Weights.Conv(fmt.Sprintf("%s.up.%d", u.name, l), device.Up, levels[l+1], levels[l].Shape, 0.1)
			levels[l] = graph.Add(levels[l], up)
		}
		levels[l] = u.block(fmt.Sprint("rise.", l), levels[l])
	}
}

// block returns x + gate conv(relu x).
func (u unet) block(name string, x *graph.Node) *graph.Node {
	return graph.Add(x, u.gate(name, u.conv(u.name+"."+name, device.Same, graph.ReLU(x), x.C, 0.3)))
}

func (u unet) gate(name string, x *graph.Node) *graph.Node {
	if u.clock == nil {
		return x
	}
	return graph.Mul(x, graph.Affine(1, u.conv(u.name+"."+name+".gate", device.Point, u.clock, x.C, 0.1), 1))
}
