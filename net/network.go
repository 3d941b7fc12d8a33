// Package net is the MeanFlow network, its weight file and the built-in model.
//
// Most of the network does not depend on the draw. That part, the encoder, runs once per slice: it alternates
// U-Nets with solves and gives the posterior's mean, a scale per pixel, and features. The head, one small
// U-Net, runs once per draw and gives the draws their correlation.
package net

import (
	"fmt"
	"math"

	"snapmri/device"
	"snapmri/internal/graph"
)

// The parts of the network, as graph.Layer.Part names them.
const (
	Encoder = "encoder"
	Head    = "head"
)

// Architecture is the size of a network.
type Architecture struct {
	// Stages is the number of U-Nets in the encoder. A solve stands between each two.
	Stages int `json:"stages"`
	// Widths holds the channels at each level of those U-Nets, from full resolution down.
	Widths []int `json:"widths"`
	// HeadWidths does the same for the head, which starts at half resolution and so has one level fewer.
	HeadWidths []int `json:"head_widths"`
	// Hints is the number of planes that describe the scan.
	Hints int `json:"hints"`
}

// layout returns the architecture's layers.
func (a Architecture) layout() graph.Layout {
	return graph.Trace(func(w *graph.Weights) {
		blank := func(channels int) *graph.Node { return graph.Values(device.Shape{N: 1, H: 1, W: 1, C: channels}) }
		n, x := Network{a, w}, blank(device.Channels)
		_, _, features := n.Encode(x, x, blank(a.Hints), func(z *graph.Node) *graph.Node { return z })
		n.Head(x, []*graph.Node{x, x, x, x, x}, blank(1), blank(1), features)
	})
}

// Network is a model on a device. Its methods build graph nodes.
type Network struct {
	Architecture
	Weights *graph.Weights
}

// conv applies a layer that has the given number of output channels.
func (n Network) conv(name string, kind device.Kind, x *graph.Node, channels int, gain float64) *graph.Node {
	return n.Weights.Conv(name, kind, x, device.Shape{C: channels}, gain)
}

// Encode returns the posterior's mean, the log of its standard deviation in each component, and features at
// each level. m is the source's mean and width its spread, scaled to lie between -1 and 1. pull moves an
// image towards the data.
func (n Network) Encode(m, width, hints *graph.Node, pull func(*graph.Node) *graph.Node) (mean, logScale *graph.Node, features []*graph.Node) {
	fixed := graph.Join(hints, graph.Pick(width, 0, 1))
	tenth := graph.Values(device.Shape{N: 1, H: 1, W: 1, C: device.Channels}, 0.1, 0.1, 0.1, 0.1)
	features = make([]*graph.Node, len(n.Widths))
	x, z := m, m
	for stage := range n.Stages {
		if stage > 0 {
			x = pull(z)
		}
		name := fmt.Sprintf("%s.%d", Encoder, stage)
		seen := graph.Join(graph.Scale(3, x), graph.Mix(20, x, -20, z), fixed)
		u := unet{Network: n, name: name, widths: n.Widths}
		features[0] = u.block("first", graph.Add(features[0], n.conv(name+".in", device.Same, seen, n.Widths[0], 0.5)))
		u.apply(features)
		z = graph.Add(x, graph.Mul(n.conv(name+".out", device.Point, features[0], device.Channels, 0), tenth))
	}
	hidden := n.conv(Encoder+".scale.0", device.Same, features[0], n.Widths[0], 0.3)
	logScale = n.conv(Encoder+".scale.1", device.Point, graph.ReLU(hidden), device.Channels, 0)
	return z, graph.Affine(1, logScale, float32(math.Log(0.03))), features
}

// Head returns the learned part of the average velocity from time r to time t. e is the draw's offset at
// time r in units of its spread, and known holds five images that describe the posterior at those times.
func (n Network) Head(e *graph.Node, known []*graph.Node, r, t *graph.Node, features []*graph.Node) *graph.Node {
	times := graph.Join(graph.Affine(2, r, -1), graph.Affine(2, t, -1), graph.Mix(2, t, -2, r), graph.Mix(4, r, -4, graph.Square(r)))
	u := unet{Network: n, name: Head, widths: n.HeadWidths, clock: graph.ReLU(n.conv(Head+".clock", device.Point, times, 64, 1))}
	levels := make([]*graph.Node, len(n.HeadWidths))
	for l, width := range n.HeadWidths {
		levels[l] = n.conv(fmt.Sprintf("%s.features.%d", Head, l), device.Point, features[l+1], width, 0.1)
	}
	// Each 2 x 2 block of pixels becomes one pixel of the first level. Adding the draw last leaves
	// everything before it to be hoisted.
	fold := func(name string, x *graph.Node, gain float64) {
		levels[0] = graph.Add(levels[0], n.conv(Head+"."+name, device.Down, x, n.HeadWidths[0], gain))
	}
	fold("fine", features[0], 0.1)
	fold("known", graph.Join(known...), 0.3)
	fold("in", e, 1)
	u.apply(levels)
	return u.gate("out", n.Weights.Conv(Head+".out", device.Up, levels[0], e.Shape, 0))
}
