package result

import (
	"slices"

	"snapmri/internal/hdf5"
)

// column moves one field of every Image to and from a dataset.
type column struct {
	write func(f *hdf5.File, images []Image) error
	read  func(f *hdf5.File, images []Image) error
}

func scalar[T any](name string, field func(*Image) *T) column {
	return column{
		write: func(f *hdf5.File, images []Image) error { return f.Write(name, gather(images, field)) },
		read: func(f *hdf5.File, images []Image) error {
			return scatter(f, name, images, 1, func(m *Image, row []T) { *field(m) = row[0] })
		},
	}
}

func boolean(name string, field func(*Image) *bool) column {
	c := scalar(name, field)
	c.read = func(f *hdf5.File, images []Image) error {
		return scatter(f, name, images, 1, func(m *Image, row []int) { *field(m) = row[0] != 0 })
	}
	return c
}

func vector(name string, field func(*Image) *[3]float64) column {
	return column{
		write: func(f *hdf5.File, images []Image) error {
			var values []float64
			for i := range images {
				values = append(values, field(&images[i])[:]...)
			}
			return f.Write(name, values, len(images), 3)
		},
		read: func(f *hdf5.File, images []Image) error {
			return scatter(f, name, images, 3, func(m *Image, row []float64) { *field(m) = [3]float64(row) })
		},
	}
}

func gather[T any](images []Image, field func(*Image) *T) []T {
	values := make([]T, len(images))
	for i := range images {
		values[i] = *field(&images[i])
	}
	return values
}

// scatter reads a dataset of width values per image and hands each image its row.
func scatter[T any](f *hdf5.File, name string, images []Image, width int, set func(m *Image, row []T)) error {
	d, err := f.Dataset(name)
	if err != nil {
		return err
	}
	values := make([]T, len(images)*width)
	if err := d.Read(values); err != nil {
		return err
	}
	for i, row := range slices.Collect(slices.Chunk(values, width)) {
		set(&images[i], row)
	}
	return nil
}
