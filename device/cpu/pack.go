package cpu

import "snapmri/device"

// Pack implements device.Device.
//
// A filter holds one panel of output channels after another, and then the bias. A panel's rows, padded to
// whole vectors, go by tap of the fan, row of the window, word of input channels and column of the window.
func (d *Device) Pack(kind device.Kind, weights device.Tensor, adjoint bool) device.Filter {
	in, out, taps := (weights.W-1)/kind.Taps(), weights.C, kind.Taps()
	require(in > 0 && weights.Shape == kind.Weights(in, out), "Pack", weights.Shape)
	k, w, src := d.kernels, d.workers[0], values(weights)
	if adjoint {
		src = transposeTaps(w.a.get(kind.Weights(out, in).Len()), src, kind, in, out)
		kind, in, out = kind.Adjoint(), out, in
	}
	words, side := ceilDiv(in, k.depth), geometries[kind].side
	packed := d.Alloc(device.Shape{N: 1, H: 1, W: taps*words + 1, C: roundUp(out, k.lanes)})
	dst := values(packed)
	if out%k.lanes != 0 {
		clear(dst)
	}
	for first := 0; first < out; first += 2 * k.lanes {
		columns, width := k.panel(first, out)
		b := block{columns: columns, dstStride: side * width, srcStride: k.depth * out, strip: k.lanes, floor: floor(false)}
		for tap := range taps {
			rows := src[tap*in*out+first:]
			b.dst, b.src, b.second, b.rows = dst[(tap/side*side*words+tap%side)*width:], rows, rows[out:], in/k.depth
			w.move(k.pair, b)
			if in%k.depth != 0 {
				b.dst, b.src, b.second, b.rows = b.dst[(words-1)*b.dstStride:], rows[(in-1)*out:], d.zeros.get(columns), 1
				w.move(k.pair, b)
			}
		}
		dst = dst[taps*words*width:]
	}
	copy(dst, src[taps*in*out:])
	return device.Filter{Kind: kind, In: in, Out: out, Packed: packed}
}

// transposeTaps fills dst with the weights of the adjoint convolution, and returns it.
func transposeTaps(dst, src []float32, kind device.Kind, in, out int) []float32 {
	size := in * out
	for tap := range kind.Taps() {
		from, to := src[tap*size:][:size], dst[tap*size:][:size]
		if kind == device.Same {
			to = dst[(8-tap)*size:][:size]
		}
		for i := range in {
			for o, v := range from[i*out:][:out] {
				to[o*in+i] = v
			}
		}
	}
	clear(dst[kind.Taps()*size:])
	return dst
}
