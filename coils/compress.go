package coils

import "snapmri/internal/cmat"

const (
	maxCoils   = 12
	usualCoils = 8
	// negligible is the share of the signal that may be lost to get down to usualCoils.
	negligible = 1e-3
	// rounding is the share of the signal below which a virtual coil holds only float32 error.
	rounding = 1e-6
	// A virtual coil holds signal if the very middle of k-space is clearly stronger than its noise.
	coreSamples, coreLines = 16, 9
	clearly                = 1.6
)

// compress returns the matrix that whitens the stored coils, if there is a noise scan, and combines
// them into the virtual coils that hold the centre's signal, and the matrix that leads back.
func compress(c *centre, scan, noise cmat.Matrix) (mix, unmix cmat.Matrix) {
	signal, core := c.covariance(maxSamples, maxLines), c.covariance(coreSamples, coreLines)
	if scan.Rows == 0 {
		mix = principal(signal, core, noise)
		return mix, mix.Adjoint()
	}
	// The ridge keeps dead and duplicated coils from being amplified without bound.
	const ridge = 1e-3
	white := cmat.InverseRoot(scan.Clone(), ridge)
	mix = cmat.Product(principal(sandwich(white, signal), sandwich(white, core), sandwich(white, noise)), white)
	// The inverse of white is (scan + ridge I) whiteᴴ.
	unmix = cmat.Product(scan, mix.Adjoint())
	unmix.Add(ridge, mix.Adjoint())
	return mix, unmix
}

// principal returns, as rows, the principal components of a covariance that are worth keeping.
func principal(signal, core, noise cmat.Matrix) cmat.Matrix {
	values, rows := cmat.Eigen(signal, min(signal.Rows, maxCoils))
	core, noise = sandwich(rows, core), sandwich(rows, noise)
	keep, tail := 1, 0.0
	for i, v := range values {
		if core.Diagonal(i) > clearly*noise.Diagonal(i) && v > rounding*values[0] {
			keep = i + 1
		}
		if i >= usualCoils {
			tail += max(v-noise.Diagonal(i), 0)
		}
	}
	if tail < negligible*signal.Trace() {
		keep = min(keep, usualCoils)
	}
	return rows.Block(0, 0, keep, rows.Cols)
}

// sandwich returns mix a mixᴴ: the covariance a after its coils are mixed.
func sandwich(mix, a cmat.Matrix) cmat.Matrix {
	return cmat.Product(cmat.Product(mix, a), mix.Adjoint())
}

// covariance returns the mean of y yᴴ over the columns y of equally shaped (coil, line) matrices.
func covariance(blocks []cmat.Matrix) cmat.Matrix {
	coils, lines := blocks[0].Rows, blocks[0].Cols
	all := cmat.New(coils, len(blocks)*lines)
	for i, block := range blocks {
		all.Block(0, i*lines, coils, lines).Copy(block)
	}
	mean := cmat.Gram(all)
	mean.Scale(1 / float64(all.Cols))
	return mean
}
