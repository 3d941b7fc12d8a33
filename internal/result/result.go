// Package result defines what a reconstruction stores, and reads and writes its HDF5 file.
package result

import "snapmri/ismrmrd"

// Info is everything in a result but the pixels.
type Info struct {
	// Source is the base name of the input, and Fingerprint a digest of its contents.
	Source, Fingerprint string
	// Stamp is a digest of the input's size and times. While it holds, a rerun need not read the input.
	Stamp string
	// Version is the program's, and Model the hash of the weights.
	Version, Model string
	// Settings holds every setting that affects the pixels, under its flag's name.
	// A value is an int64, a float64, a bool or a string.
	Settings map[string]any
	// Header is the scan's ISMRMRD XML header.
	Header string
	// Acquisition and PatientID are the fastMRI attributes of those names, where present.
	Acquisition, PatientID string
	// Notes are sentences about the scan that a reader should know.
	Notes []string
	// Height and Width are the size of every image. Rows run along the readout.
	Height, Width int
	// Draws is the number of draws stored per image: zero unless they were saved.
	Draws  int
	Images []Image
}

// Image describes one reconstructed image.
type Image struct {
	ismrmrd.Image
	// Accel is the number of lines in the band over the number measured.
	Accel float64
	// Noise is the thermal noise per real component, in the image's units.
	Noise float64
	// Misfit is the data's residual over the one that noise explains: about 1 when the model fits.
	Misfit float64
	// Flagged marks an image whose data do not fit the model.
	Flagged bool
}

// Result is an open result. Pixels are read an image at a time, at row*Width + col.
type Result interface {
	Info() *Info
	Pixels(image int) (reconstruction, uncertainty []float32, err error)
	Draw(image, draw int) ([]complex64, error)
}
