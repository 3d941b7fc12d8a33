package nifti

import (
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// Layout describes an image to be written.
type Layout struct {
	// Size is the extent along x, y, z and time.
	Size [4]int
	// Affine takes (x, y, z, 1) to RAS millimetres. Its first three columns must be orthogonal.
	Affine [3][4]float64
	// Oriented says that Affine gives scanner coordinates. Otherwise only its spacing is kept.
	Oriented bool
	// Description is cut to 79 bytes.
	Description string
}

// Writer streams float32 voxels into a .nii.gz.
type Writer struct {
	zip     *gzip.Writer
	missing int
	buffer  []byte
}

// NewWriter writes the header to w.
func NewWriter(w io.Writer, l Layout) (*Writer, error) {
	h := header{Size: headerSize, Type: typeFloat32, Bits: 32, Offset: dataOffset, Slope: 1, Units: unitMillimetre}
	copy(h.Magic[:], magic)
	copy(h.Description[:len(h.Description)-1], l.Description)
	h.Dim = [8]int16{3, 1, 1, 1, 1, 1, 1, 1}
	if l.Size[3] > 1 {
		h.Dim[0] = 4
	}
	count := 1
	for axis, n := range l.Size {
		if n < 1 || n > math.MaxInt16 {
			return nil, fmt.Errorf("NIfTI cannot hold a size of %v: an axis has 1 to %d voxels", l.Size, math.MaxInt16)
		}
		h.Dim[1+axis] = int16(n)
		count *= n
	}
	h.setGeometry(l)
	// Noisy floats hold no repeated strings, so looking for them would only cost time.
	zip, err := gzip.NewWriterLevel(w, gzip.HuffmanOnly)
	if err != nil {
		return nil, err
	}
	err = binary.Write(zip, binary.LittleEndian, struct {
		header
		_ [dataOffset - headerSize]byte
	}{header: h})
	return &Writer{zip: zip, missing: count}, err
}

// Write appends voxels, x fastest.
func (w *Writer) Write(voxels []float32) (err error) {
	w.missing -= len(voxels)
	if w.buffer, err = binary.Append(w.buffer[:0], binary.LittleEndian, voxels); err == nil {
		_, err = w.zip.Write(w.buffer)
	}
	return err
}

// Close ends the stream, and fails unless the voxels filled the layout exactly.
func (w *Writer) Close() error {
	if w.missing != 0 {
		return fmt.Errorf("nifti: the voxels written are %+d from the size in the header", -w.missing)
	}
	return w.zip.Close()
}

// setGeometry stores the affine both as a matrix and as a quaternion, since tools differ in which they read.
func (h *header) setGeometry(l Layout) {
	h.PixDim = [8]float32{1, 1, 1, 1, 1, 1, 1, 1}
	var r [3][3]float64
	for col := range 3 {
		length := math.Hypot(math.Hypot(l.Affine[0][col], l.Affine[1][col]), l.Affine[2][col])
		h.PixDim[1+col] = float32(length)
		for row := range 3 {
			r[row][col] = l.Affine[row][col] / length
		}
	}
	if !l.Oriented {
		return
	}
	h.QForm, h.SForm = formScanner, formScanner
	determinant := 0.0
	for row := range 3 {
		for col, x := range l.Affine[row] {
			h.SRow[row][col] = float32(x)
		}
		h.QOffset[row] = h.SRow[row][3]
		next, last := r[(row+1)%3], r[(row+2)%3]
		determinant += r[row][0] * (next[1]*last[2] - next[2]*last[1])
	}
	if determinant < 0 {
		h.PixDim[0] = -1
		r[0][2], r[1][2], r[2][2] = -r[0][2], -r[1][2], -r[2][2]
	}
	h.Quaternion = quaternion(r)
}

// quaternion returns (b, c, d) of the unit quaternion q = (a, b, c, d), a ≥ 0, of a rotation.
func quaternion(r [3][3]float64) (bcd [3]float32) {
	// Every row of 4 q qᵀ is a multiple of q; the one with the largest diagonal is the most accurate.
	outer := [4][4]float64{
		{1 + r[0][0] + r[1][1] + r[2][2], r[2][1] - r[1][2], r[0][2] - r[2][0], r[1][0] - r[0][1]},
		{r[2][1] - r[1][2], 1 + r[0][0] - r[1][1] - r[2][2], r[0][1] + r[1][0], r[0][2] + r[2][0]},
		{r[0][2] - r[2][0], r[0][1] + r[1][0], 1 - r[0][0] + r[1][1] - r[2][2], r[1][2] + r[2][1]},
		{r[1][0] - r[0][1], r[0][2] + r[2][0], r[1][2] + r[2][1], 1 - r[0][0] - r[1][1] + r[2][2]},
	}
	best := 0
	for i := range outer {
		if outer[i][i] > outer[best][best] {
			best = i
		}
	}
	scale := math.Copysign(0.5/math.Sqrt(outer[best][best]), outer[best][0])
	for i := range bcd {
		bcd[i] = float32(scale * outer[best][1+i])
	}
	return bcd
}
