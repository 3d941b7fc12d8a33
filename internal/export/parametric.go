package export

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/suyashkumar/dicom/pkg/tag"
)

// writeParametricMaps writes the uncertainty in its true values, one file for each stack.
func (w *dicomWriter) writeParametricMaps(s *series) error {
	for i, k := range s.stacks() {
		size := 4 * len(k.frames) * w.info.Height * w.info.Width
		if size >= math.MaxUint32 {
			return fmt.Errorf("%d images are too many for a Parametric Map; leave out --parametric-map", len(k.frames))
		}
		path, common := w.instance(s, "parametric-map", i+1)
		err := writeFile(path, func(file io.Writer) error {
			if err := common.with(w.parametricMap(k, common)).write(file); err != nil {
				return err
			}
			return w.writeFloatPixels(file, k, uint32(size))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeFloatPixels streams the file's last attribute, which the library would hold whole.
func (w *dicomWriter) writeFloatPixels(file io.Writer, k stack, size uint32) error {
	err := binary.Write(file, binary.LittleEndian, struct {
		Tag  tag.Tag
		VR   [4]byte
		Size uint32
	}{tag.FloatPixelData, [4]byte{'O', 'F'}, size})
	if err != nil {
		return err
	}
	for _, f := range k.frames {
		_, uncertainty, err := w.planes(f)
		if err != nil {
			return err
		}
		if err := binary.Write(file, binary.LittleEndian, uncertainty.Values); err != nil {
			return err
		}
	}
	return nil
}

func (w *dicomWriter) parametricMap(k stack, common dataset) dataset {
	first := k.frames[0]
	imageType := []string{"DERIVED", "PRIMARY", "VOLUME", "QUANTITY"}
	organization := dataset{tag.DimensionOrganizationUID: newUID(common[tag.SOPInstanceUID], "dimensions")}
	dimension := func(index tag.Tag) dataset {
		return organization.with(dataset{
			tag.DimensionIndexPointer:  []int{int(index.Group), int(index.Element)},
			tag.FunctionalGroupPointer: []int{int(tag.FrameContentSequence.Group), int(tag.FrameContentSequence.Element)},
		})
	}
	var perFrame []dataset
	for i, f := range k.frames {
		time, place := i/k.slices+1, i%k.slices+1
		perFrame = append(perFrame, dataset{
			tag.PlanePositionSequence: dataset{tag.ImagePositionPatient: planeAttributes(f)[tag.ImagePositionPatient]},
			tag.FrameContentSequence: dataset{
				tag.StackID:               "1",
				tag.InStackPositionNumber: place,
				tag.TemporalPositionIndex: time,
				tag.DimensionIndexValues:  []int{time, place},
				tag.FrameComments:         w.comment(f),
			},
		})
	}
	return dataset{
		tag.SOPClassUID: classParametricMap,
		tag.ImageType:   imageType,
		// The standard demands these three. The clock would make every export differ.
		tag.ContentDate:        cmp.Or(common[tag.StudyDate].(string), "19700101"),
		tag.ContentTime:        cmp.Or(common[tag.StudyTime].(string), "000000"),
		tag.DeviceSerialNumber: "0",

		tag.ContentLabel:               "UNCERTAINTY",
		tag.ContentDescription:         "RMS difference expected from a fully sampled scan",
		tag.ContentCreatorName:         "",
		tag.ContentQualification:       "RESEARCH",
		tag.RecognizableVisualFeatures: "YES",
		tag.PresentationLUTShape:       "IDENTITY",
		tag.AcquisitionContextSequence: []dataset{},

		tag.NumberOfFrames:            len(k.frames),
		tag.Rows:                      first.height,
		tag.Columns:                   first.width,
		tag.SamplesPerPixel:           1,
		tag.PhotometricInterpretation: "MONOCHROME2",
		tag.BitsAllocated:             32,

		tag.DimensionOrganizationSequence:    organization,
		tag.DimensionIndexSequence:           []dataset{dimension(tag.TemporalPositionIndex), dimension(tag.InStackPositionNumber)},
		tag.SharedFunctionalGroupsSequence:   w.sharedGroups(k, imageType),
		tag.PerFrameFunctionalGroupsSequence: perFrame,
	}
}

func (w *dicomWriter) sharedGroups(k stack, imageType []string) dataset {
	f := k.frames[0]
	plane, top := planeAttributes(f), float64(f.series.levels.Top())
	return dataset{
		tag.PixelMeasuresSequence: dataset{
			tag.PixelSpacing: plane[tag.PixelSpacing], tag.SliceThickness: f.thickness, tag.SpacingBetweenSlices: k.gap(),
		},
		tag.PlaneOrientationSequence:         dataset{tag.ImageOrientationPatient: plane[tag.ImageOrientationPatient]},
		tag.PixelValueTransformationSequence: dataset{tag.RescaleIntercept: 0.0, tag.RescaleSlope: 1.0, tag.RescaleType: "US"},
		tag.FrameVOILUTSequence:              dataset{tag.WindowCenter: top / 2, tag.WindowWidth: top, tag.VOILUTFunction: "LINEAR_EXACT"},
		tag.ParametricMapFrameTypeSequence:   dataset{tag.FrameType: imageType},
		tag.RealWorldValueMappingSequence: valueMapping("UNCERTAINTY", 1).with(dataset{
			tag.DoubleFloatRealWorldValueFirstValueMapped: 0.0,
			tag.DoubleFloatRealWorldValueLastValueMapped:  float64(w.peak),
		}),
	}
}
