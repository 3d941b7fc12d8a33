package export

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/suyashkumar/dicom"
	"github.com/suyashkumar/dicom/pkg/tag"

	"snapmri/internal/result"
)

// Exam is the patient and study of an image from the scanner.
type Exam struct {
	path string
	// attributes holds those of examTags that the image has.
	attributes       map[tag.Tag]string
	frameOfReference string
}

// examTags are the attributes that make a file part of an exam.
var examTags = []tag.Tag{
	tag.PatientName, tag.PatientID, tag.IssuerOfPatientID, tag.PatientBirthDate, tag.PatientSex,
	tag.StudyInstanceUID, tag.StudyID, tag.StudyDate, tag.StudyTime, tag.StudyDescription,
	tag.AccessionNumber, tag.ReferringPhysicianName,
}

// ReadExam reads the exam of a DICOM file.
func ReadExam(path string) (*Exam, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	texts, err := readTexts(f, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read it as DICOM (%w); name one image from the scanner", path, err)
	}
	if !result.ValidUID(texts[tag.StudyInstanceUID]) {
		return nil, fmt.Errorf("%s: it has no valid study UID; name one image from the scanner", path)
	}
	e := &Exam{path: path, attributes: map[tag.Tag]string{}, frameOfReference: texts[tag.FrameOfReferenceUID]}
	// The library decodes Korean and Chinese, but leaves in the escapes that announce them.
	escapes := regexp.MustCompile("\x1b[ -/]+[0-~]")
	for _, t := range examTags {
		if strings.ContainsRune(texts[t], utf8.RuneError) {
			return nil, fmt.Errorf("%s: cannot decode its %s; convert the file to UTF-8, as with dcmconv +U8", path, tag.MustFind(t).Keyword)
		}
		e.attributes[t] = escapes.ReplaceAllString(texts[t], "")
	}
	return e, nil
}

// readTexts returns the text attributes as far as the frame of reference, which follows all of examTags.
func readTexts(r io.Reader, size int64) (texts map[tag.Tag]string, err error) {
	defer func() {
		// The library panics on some damaged files and character sets.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	parser, err := dicom.NewParser(r, size, nil, dicom.SkipPixelData(), dicom.AllowMissingMetaElementGroupLength())
	if err != nil {
		return nil, err
	}
	texts = map[tag.Tag]string{}
	for {
		e, err := parser.Next()
		if errors.Is(err, dicom.ErrorEndOfDICOM) {
			return texts, nil
		}
		if err != nil {
			return nil, err
		}
		if values, ok := e.Value.GetValue().([]string); ok {
			texts[e.Tag] = strings.TrimSpace(strings.Join(values, " "))
		}
		if e.Tag.Compare(tag.FrameOfReferenceUID) >= 0 {
			return texts, nil
		}
	}
}
