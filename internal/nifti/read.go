package nifti

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// MaxVoxels is the most voxels that Read accepts: 4 GiB as float32.
const MaxVoxels = 1 << 30

// Volume is an image in its stored order.
type Volume struct {
	// Size is the extent along x, y and z. Further dimensions are folded into z.
	Size [3]int
	// Voxels holds the scaled values at (z*Size[1]+y)*Size[0] + x. NaN and infinity, which
	// some tools write outside a mask, become zero.
	Voxels []float32
	// Spacing is the distance between voxels in millimetres, or zero when unknown.
	Spacing [3]float64
}

// Read reads a NIfTI-1 file of real voxels, compressed or not, in either byte order.
func Read(path string) (*Volume, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	v, err := decode(f)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short; copy it again")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return v, nil
}

func decode(file io.Reader) (*Volume, error) {
	buffered := bufio.NewReader(file)
	var r io.Reader = buffered
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" {
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	h, order, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	size, err := h.size()
	if err != nil {
		return nil, err
	}
	voxels, err := readVoxels(r, h, order, size[0]*size[1]*size[2])
	if err != nil {
		return nil, err
	}
	// gzip verifies its checksum only on reaching the end.
	if _, err := r.Read(make([]byte, 1)); err != nil && err != io.EOF {
		return nil, err
	}
	return &Volume{Size: size, Voxels: voxels, Spacing: h.spacing()}, nil
}

// readHeader leaves r at the first voxel.
func readHeader(r io.Reader) (*header, binary.ByteOrder, error) {
	raw := make([]byte, headerSize)
	if _, err := io.ReadFull(r, raw); err != nil {
		return nil, nil, err
	}
	var order binary.ByteOrder = binary.LittleEndian
	if raw[0] == 0 {
		order = binary.BigEndian
	}
	h := new(header)
	if _, err := binary.Decode(raw, order, h); err != nil {
		return nil, nil, err
	}
	switch {
	case h.Size == headerSizeNIfTI2:
		return nil, nil, errors.New("NIfTI-2 is not supported; save the image as NIfTI-1")
	case h.Size != headerSize || string(h.Magic[:]) != magic:
		return nil, nil, errors.New("not a single-file NIfTI-1 image; save it as .nii or .nii.gz")
	case !(h.Offset >= 0 && h.Offset <= math.MaxInt32):
		return nil, nil, fmt.Errorf("the header is damaged: the voxels cannot start at byte %g", h.Offset)
	}
	_, err := io.CopyN(io.Discard, r, max(int64(h.Offset), dataOffset)-headerSize)
	return h, order, err
}

func (h *header) size() ([3]int, error) {
	size, count := [3]int{1, 1, 1}, int64(1)
	if h.Dim[0] < 1 || h.Dim[0] > 7 {
		return size, fmt.Errorf("the header is damaged: it gives %d dimensions", h.Dim[0])
	}
	dims := h.Dim[1 : 1+h.Dim[0]]
	for axis, n := range dims {
		if n < 1 {
			return size, fmt.Errorf("the header is damaged: it gives a size of %v", dims)
		}
		if count *= int64(n); count > MaxVoxels {
			return size, fmt.Errorf("a size of %v is over the limit of %d voxels; split the image", dims, MaxVoxels)
		}
		size[min(axis, 2)] *= int(n)
	}
	return size, nil
}

func (h *header) spacing() (mm [3]float64) {
	unit := 1.0
	switch h.Units & unitSpaceMask {
	case unitMetre:
		unit = 1e3
	case unitMicron:
		unit = 1e-3
	}
	for axis := range mm {
		mm[axis] = unit * math.Abs(finite(float64(h.PixDim[1+axis])))
	}
	return mm
}

// voxelTypes gives the width and the decoder of each data type, by its code.
var voxelTypes = map[int16]struct {
	bytes int
	value func(binary.ByteOrder, []byte) float64
}{
	2:           {1, func(_ binary.ByteOrder, b []byte) float64 { return float64(b[0]) }},
	256:         {1, func(_ binary.ByteOrder, b []byte) float64 { return float64(int8(b[0])) }},
	512:         {2, func(o binary.ByteOrder, b []byte) float64 { return float64(o.Uint16(b)) }},
	4:           {2, func(o binary.ByteOrder, b []byte) float64 { return float64(int16(o.Uint16(b))) }},
	768:         {4, func(o binary.ByteOrder, b []byte) float64 { return float64(o.Uint32(b)) }},
	8:           {4, func(o binary.ByteOrder, b []byte) float64 { return float64(int32(o.Uint32(b))) }},
	1280:        {8, func(o binary.ByteOrder, b []byte) float64 { return float64(o.Uint64(b)) }},
	1024:        {8, func(o binary.ByteOrder, b []byte) float64 { return float64(int64(o.Uint64(b))) }},
	typeFloat32: {4, func(o binary.ByteOrder, b []byte) float64 { return float64(math.Float32frombits(o.Uint32(b))) }},
	64:          {8, func(o binary.ByteOrder, b []byte) float64 { return math.Float64frombits(o.Uint64(b)) }},
}

// readVoxels allocates as the data arrive, so a header cannot claim memory that the file does not fill.
func readVoxels(r io.Reader, h *header, order binary.ByteOrder, count int) ([]float32, error) {
	kind, ok := voxelTypes[h.Type]
	if !ok {
		return nil, fmt.Errorf("data type %d is not supported; save the magnitude as integers or floats", h.Type)
	}
	slope, inter := finite(float64(h.Slope)), finite(float64(h.Inter))
	if slope == 0 {
		slope, inter = 1, 0
	}
	const chunk = 1 << 14
	var voxels []float32
	buffer := make([]byte, chunk*kind.bytes)
	for len(voxels) < count {
		raw := buffer[:min(chunk, count-len(voxels))*kind.bytes]
		if _, err := io.ReadFull(r, raw); err != nil {
			return nil, err
		}
		for ; len(raw) > 0; raw = raw[kind.bytes:] {
			voxels = append(voxels, float32(finite(slope*kind.value(order, raw)+inter)))
		}
	}
	return voxels, nil
}

// finite returns x, or zero where float32 cannot hold it.
func finite(x float64) float64 {
	if math.Abs(x) <= math.MaxFloat32 {
		return x
	}
	return 0
}
