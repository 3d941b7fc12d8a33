package ismrmrd

// Slice is the k-space of one image, on the grid that gives the output's pixel size.
// DC is at (Rows/2, Cols/2), and the image is the centred orthonormal inverse transform.
type Slice struct {
	Coils, Rows, Cols int
	// KSpace holds the samples at (coil*Rows+row)*Cols + col. Rows run along the readout.
	// What was not measured is zero.
	KSpace []complex64
	// Measured tells for each column whether it was acquired.
	Measured []bool
	// Band is the range of columns, [Band[0], Band[1]), that a fully sampled scan would fill.
	Band [2]int
	// Height and Width are the size of the output, cropped from ((Rows-Height)/2, (Cols-Width)/2).
	Height, Width int
	// Reference holds separate calibration lines on the same grid, or is nil. They may have
	// another contrast, so they give coil maps only.
	Reference *Reference
	// Noise is the covariance E[n nᴴ] of one sample across coils, at i*Coils + j, or nil when unknown.
	// Its diagonal is twice the variance of a real component.
	Noise []complex128
}

// Reference is a set of calibration lines, laid out like the fields of Slice.
type Reference struct {
	KSpace   []complex64
	Measured []bool
}

// Image says where one image of a scan belongs.
type Image struct {
	Slice, Contrast, Phase, Repetition, Set int
	// Position is the image's centre, pixel (Height/2, Width/2), in LPS millimetres from the isocentre.
	Position [3]float64
	// ReadDir, PhaseDir and SliceDir are unit vectors in LPS, or zero when the scan has no orientation.
	// The row index grows along ReadDir and the column index along PhaseDir.
	ReadDir, PhaseDir, SliceDir [3]float64
	// Spacing is the distance between rows, the distance between columns and the slice thickness,
	// in millimetres, or zero when unknown.
	Spacing [3]float64
}
