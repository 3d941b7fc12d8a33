// Package nifti reads and writes single-file NIfTI-1 images, .nii and .nii.gz.
package nifti

const (
	headerSize       = 348
	headerSizeNIfTI2 = 540
	// dataOffset is where the voxels start in a file without extensions.
	dataOffset = headerSize + 4
	magic      = "n+1\x00"

	typeFloat32 = 16

	unitMetre      = 1
	unitMillimetre = 2
	unitMicron     = 3
	unitSpaceMask  = 7

	formScanner = 1
)

// header is the NIfTI-1 header as stored, with the fields that we never use left blank.
type header struct {
	Size         int32
	_            [36]byte
	Dim          [8]int16
	_            [14]byte
	Type, Bits   int16
	_            int16
	PixDim       [8]float32
	Offset       float32
	Slope, Inter float32
	_            [3]byte
	Units        uint8
	_            [24]byte
	Description  [80]byte
	_            [24]byte
	QForm, SForm int16
	Quaternion   [3]float32
	QOffset      [3]float32
	SRow         [3][4]float32
	_            [16]byte
	Magic        [4]byte
}
