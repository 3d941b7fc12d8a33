package export

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/suyashkumar/dicom/pkg/tag"

	"snapmri/internal/picture"
	"snapmri/ismrmrd"
)

// The SOP classes.
const (
	classMR               = "1.2.840.10008.5.1.4.1.1.4"
	classSecondaryCapture = "1.2.840.10008.5.1.4.1.1.7"
	classParametricMap    = "1.2.840.10008.5.1.4.1.1.30"
)

// kinds names the DICOM series that one of ours becomes, in the order of their numbers.
var kinds = []string{"image", "uncertainty", "overlay", "parametric-map"}

// firstSeriesNumber puts our series after a scanner's own.
const firstSeriesNumber = 9001

// storedPeak is the integer that the result's largest value becomes. It stays positive in a viewer
// that takes it for signed.
const storedPeak = math.MaxInt16

// dicomWriter writes the files of one result.
type dicomWriter struct {
	*volume
	dir    string
	header *ismrmrd.Header
	// common holds what all its files share.
	common dataset
	// identity is what its UIDs are made from.
	identity [sha256.Size]byte
}

// writeDICOM fills dir with a folder for each series.
func writeDICOM(dir string, v *volume) error {
	h, err := ismrmrd.ParseHeader(v.info.Header)
	if err != nil {
		return err
	}
	study, err := describeStudy(v.info, h, v.options.Like)
	if err != nil {
		return err
	}
	w := &dicomWriter{volume: v, dir: dir, header: h, common: study.with(dataset{
		tag.FrameOfReferenceUID:        frameOfReference(v, h),
		tag.PositionReferenceIndicator: "",
		tag.PatientPosition:            oneOf(h.Measurement.PatientPosition, "HFS", "HFP", "HFDR", "HFDL", "FFS", "FFP", "FFDR", "FFDL"),
		tag.Modality:                   "MR",
		tag.Manufacturer:               "snapmri",
		tag.ManufacturerModelName:      "snapmri",
		tag.SoftwareVersions:           v.info.Version,
		tag.Laterality:                 "",
		tag.BurnedInAnnotation:         "NO", // This asks only about text that identifies.
		tag.LossyImageCompression:      "00",
	})}
	if err := w.identify(); err != nil {
		return err
	}
	for _, s := range v.series {
		for i, f := range s.frames {
			if err := w.writeFrame(f, i+1); err != nil {
				return err
			}
		}
		if v.options.ParametricMap {
			if err := w.writeParametricMaps(s); err != nil {
				return err
			}
		}
	}
	return nil
}

// identify digests all that the files are made from. The pixels count, since two devices give
// slightly different ones from the same scan and settings.
func (w *dicomWriter) identify() error {
	pixels := sha256.New()
	for _, f := range w.frames {
		image, uncertainty, err := w.read(w.source, f)
		if err != nil {
			return err
		}
		for _, values := range [][]float32{image, uncertainty} {
			if err := binary.Write(pixels, binary.LittleEndian, values); err != nil {
				return err
			}
		}
	}
	w.identity = digest(w.info.Fingerprint, w.info.Model, w.info.Settings, w.common, w.options.Flatten, pixels.Sum(nil))
	return nil
}

// instance returns the path and the common attributes of one file, numbered from 1 in its series.
func (w *dicomWriter) instance(s *series, kind string, number int) (string, dataset) {
	words := slices.Concat([]string{"RESEARCH " + kind}, s.words, w.remarks(s.frames[0]))
	if protocol := w.header.Measurement.Protocol; protocol != "" {
		words = append(words, protocol)
	}
	return filepath.Join(w.dir, kind+s.suffix(), fmt.Sprintf("%05d.dcm", number)), w.common.with(dataset{
		tag.SeriesInstanceUID:     newUID(w.identity, kind, s.number),
		tag.SOPInstanceUID:        newUID(w.identity, kind, s.number, number),
		tag.SeriesNumber:          firstSeriesNumber + 10*s.number + slices.Index(kinds, kind),
		tag.InstanceNumber:        number,
		tag.SeriesDescription:     strings.Join(words, ", "),
		tag.DerivationDescription: "Reconstructed from k-space by snapmri, model " + w.info.Model,
	})
}

// comment is what a viewer shows beside a frame.
func (w *dicomWriter) comment(f *frame) string {
	var words []string
	if f.Flagged {
		words = append(words, flagged)
	}
	words = append(words, w.remarks(f)...)
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:] + "."
	}
	return strings.Join(slices.Concat(words, []string{research, caution}, w.info.Notes), " ")
}

// writeFrame writes a frame's image, map and overlay.
func (w *dicomWriter) writeFrame(f *frame, number int) error {
	image, uncertainty, err := w.planes(f)
	if err != nil {
		return err
	}
	levels := f.series.levels
	for i, d := range []dataset{
		w.mrImage(f, image, levels.White, "IMAGE"),
		w.mrImage(f, uncertainty, levels.Top(), "UNCERTAINTY"),
		w.overlay(f, image, uncertainty),
	} {
		path, common := w.instance(f.series, kinds[i], number)
		if err := writeFile(path, common.with(d, dataset{tag.ImageComments: w.comment(f)}).write); err != nil {
			return err
		}
	}
	return nil
}

// mrImage stores integers with no rescaling, because viewers cannot window or print values near 1e-4.
func (w *dicomWriter) mrImage(f *frame, p picture.Plane, white float32, label string) dataset {
	step := float64(w.peak) / storedPeak
	window := max(2, math.Round(float64(white)/step))
	d := planeAttributes(f).with(describeSequence(w.header, f.Contrast), dataset{
		tag.SOPClassUID:               classMR,
		tag.ImageType:                 []string{"DERIVED", "SECONDARY", "OTHER", label},
		tag.Rows:                      p.Height,
		tag.Columns:                   p.Width,
		tag.SamplesPerPixel:           1,
		tag.PhotometricInterpretation: "MONOCHROME2",
		tag.BitsAllocated:             16,
		tag.BitsStored:                16,
		tag.HighBit:                   15,
		tag.PixelRepresentation:       0,
		tag.WindowCenter:              window / 2,
		tag.WindowWidth:               window,
		tag.PixelData:                 appendSteps(make([]byte, 0, 2*len(p.Values)), p.Values, w.peak, storedPeak),
		tag.RealWorldValueMappingSequence: valueMapping(label, step).with(dataset{
			tag.RealWorldValueFirstValueMapped: 0,
			tag.RealWorldValueLastValueMapped:  storedPeak,
		}),
	})
	if f.series.times > 1 {
		d[tag.AcquisitionNumber], d[tag.TemporalPositionIdentifier] = f.time+1, f.time+1
		d[tag.NumberOfTemporalPositions] = f.series.times
	}
	return d
}

// valueMapping takes stored values to the result's units.
func valueMapping(label string, slope float64) dataset {
	return dataset{
		tag.LUTLabel:                label,
		tag.LUTExplanation:          "The units of the HDF5 result",
		tag.RealWorldValueSlope:     slope,
		tag.RealWorldValueIntercept: 0.0,
		tag.MeasurementUnitsCodeSequence: dataset{
			tag.CodeValue: "[arb'U]", tag.CodingSchemeDesignator: "UCUM", tag.CodeMeaning: "arbitrary unit",
		},
	}
}

// planeAttributes places a frame in the patient.
func planeAttributes(f *frame) dataset {
	right, down := f.view.Right, f.view.Down
	return dataset{
		tag.ImagePositionPatient:    []float64{f.origin.X, f.origin.Y, f.origin.Z},
		tag.ImageOrientationPatient: []float64{right.X, right.Y, right.Z, down.X, down.Y, down.Z},
		tag.PixelSpacing:            []float64{f.dy, f.dx},
		tag.SliceThickness:          f.thickness,
		tag.SliceLocation:           f.depth(),
	}
}
