package export

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"snapmri/internal/nifti"
	"snapmri/internal/picture"
)

// writeNIfTI fills dir with an image and a map for each stack.
func writeNIfTI(dir string, v *volume) error {
	for _, s := range v.series {
		stacks := s.stacks()
		for i, k := range stacks {
			suffix := s.suffix()
			if len(stacks) > 1 {
				suffix += fmt.Sprint("-stack", i+1)
			}
			err := writeFile(filepath.Join(dir, "image"+suffix+".nii.gz"), func(image io.Writer) error {
				return writeFile(filepath.Join(dir, "uncertainty"+suffix+".nii.gz"), func(uncertainty io.Writer) error {
					return encodeStack([2]io.Writer{image, uncertainty}, v, k)
				})
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// encodeStack writes the image to the first file and the map to the second.
func encodeStack(files [2]io.Writer, v *volume, k stack) (err error) {
	var writers [2]*nifti.Writer
	for i, file := range files {
		if writers[i], err = nifti.NewWriter(file, niftiLayout(v, k)); err != nil {
			return err
		}
	}
	for _, f := range k.frames {
		image, uncertainty, err := v.planes(f)
		if err != nil {
			return err
		}
		for i, p := range []picture.Plane{image, uncertainty} {
			if err := writers[i].Write(picture.View{FlipY: true}.Apply(p.Values, p.Height, p.Width).Values); err != nil {
				return err
			}
		}
	}
	if err := writers[0].Close(); err != nil {
		return err
	}
	return writers[1].Close()
}

// niftiLayout has x to the right and y up the screen, as NIfTI viewers expect.
func niftiLayout(v *volume, k stack) nifti.Layout {
	f := k.frames[0]
	words := append([]string{"snapmri, for research"}, v.remarks(f)...)
	if slices.ContainsFunc(k.frames, func(f *frame) bool { return f.Flagged }) {
		words = append(words, "FLAGGED")
	}
	l := nifti.Layout{
		Size:        [4]int{f.width, f.height, k.slices, len(k.frames) / k.slices},
		Oriented:    f.view.Oriented,
		Description: strings.Join(words, "; "),
	}
	for col, lps := range []r3.Vec{
		r3.Scale(f.dx, f.view.Right), r3.Scale(-f.dy, f.view.Down), r3.Scale(k.gap(), f.normal()), f.at(0, float64(f.height-1)),
	} {
		l.Affine[0][col], l.Affine[1][col], l.Affine[2][col] = -lps.X, -lps.Y, lps.Z
	}
	return l
}
