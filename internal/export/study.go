package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/suyashkumar/dicom/pkg/tag"

	"snapmri/internal/result"
	"snapmri/ismrmrd"
)

// describeStudy returns the patient and the study, from like if it is set and otherwise from the scan.
func describeStudy(info *result.Info, h *ismrmrd.Header, like *Exam) (dataset, error) {
	if like != nil {
		return like.adopt(h)
	}
	exam := examKey(info, h)
	d := dataset{
		tag.PatientName:            h.Subject.Name,
		tag.PatientID:              cmp.Or(strings.TrimSpace(h.Subject.ID), info.PatientID),
		tag.PatientBirthDate:       reformat(h.Subject.Birthdate, time.DateOnly, "20060102"),
		tag.PatientSex:             oneOf(h.Subject.Gender, "M", "F", "O"),
		tag.StudyInstanceUID:       uidOr(h.Study.InstanceUID, "study", exam),
		tag.StudyID:                h.Study.ID,
		tag.StudyDate:              reformat(h.Study.Date, time.DateOnly, "20060102"),
		tag.StudyTime:              reformat(h.Study.Time, time.TimeOnly, "150405"),
		tag.StudyDescription:       h.Study.Description,
		tag.AccessionNumber:        h.Study.AccessionNumber,
		tag.ReferringPhysicianName: h.Study.ReferringPhysician,
	}
	if d[tag.PatientID] == "" {
		sum := digest("patient", exam)
		d[tag.PatientID] = fmt.Sprintf("SNAPMRI-%X", sum[:8])
		d[tag.PatientName] = cmp.Or(strings.TrimSpace(h.Subject.Name), fmt.Sprintf("Research^%X", sum[:8]))
	}
	if info.Settings["anonymize"] == true {
		d[tag.PatientIdentityRemoved] = "YES"
		d[tag.DeidentificationMethod] = "Technical header fields only; faces are not removed"
	}
	return d, nil
}

// examKey is the same for the scans of one exam. A scan that does not name its exam stands alone.
// Dates are left out, since they can differ between the files of an exam.
func examKey(info *result.Info, h *ismrmrd.Header) []string {
	study, frame := strings.TrimSpace(h.Study.InstanceUID), strings.TrimSpace(h.Measurement.FrameOfReferenceUID)
	switch {
	case result.ValidUID(study):
		return []string{study}
	case result.ValidUID(frame):
		return append([]string{frame}, result.ExamDetails(info, h)...)
	}
	return []string{info.Fingerprint}
}

// adopt returns the exam's attributes, unless the scan shows that it is from another.
func (e *Exam) adopt(h *ismrmrd.Header) (dataset, error) {
	frame, patient := strings.TrimSpace(h.Measurement.FrameOfReferenceUID), strings.TrimSpace(h.Subject.ID)
	if result.ValidUID(frame) && frame != e.frameOfReference {
		return nil, fmt.Errorf("%s has another frame of reference than this scan; give --like an image of the same exam", e.path)
	}
	if !result.ValidUID(frame) && patient != "" && patient != e.attributes[tag.PatientID] {
		return nil, fmt.Errorf("%s is of another patient than this scan; give --like an image of the same exam", e.path)
	}
	d := dataset{}
	for t, text := range e.attributes {
		d[t] = text
	}
	return d, nil
}

// frameOfReference is the scanner's only where the coordinates are, too.
func frameOfReference(v *volume, h *ismrmrd.Header) string {
	scanners := h.Measurement.FrameOfReferenceUID
	if slices.ContainsFunc(v.frames, func(f *frame) bool { return !f.view.Oriented }) {
		scanners = ""
	}
	return uidOr(scanners, "frame", v.info.Fingerprint)
}

// describeSequence returns how a contrast was acquired, as far as the header says.
func describeSequence(h *ismrmrd.Header, contrast int) dataset {
	pick := func(values ...ismrmrd.Number) any {
		if len(values) == 1 {
			return float64(values[0])
		}
		if contrast >= 0 && contrast < len(values) {
			return float64(values[contrast])
		}
		return ""
	}
	d := dataset{
		tag.ScanningSequence:  "RM", // research mode
		tag.SequenceVariant:   "NONE",
		tag.ScanOptions:       "",
		tag.MRAcquisitionType: "",
		tag.EchoTrainLength:   "",
		tag.RepetitionTime:    pick(h.Sequence.TR...),
		tag.EchoTime:          pick(h.Sequence.TE...),
		tag.FlipAngle:         pick(h.Sequence.FlipAngle...),
	}
	if h.System.FieldStrengthT > 0 {
		d[tag.MagneticFieldStrength] = float64(h.System.FieldStrengthT)
	}
	return d
}

// uidOr returns text if it is a UID, and otherwise one made from parts.
func uidOr(text string, parts ...any) string {
	if text = strings.TrimSpace(text); result.ValidUID(text) {
		return text
	}
	return newUID(parts...)
}

// reformat converts an XML date or time, dropping any zone, or returns "" if it is not one.
func reformat(text, from, to string) string {
	t, err := time.Parse(from, cut(strings.TrimSpace(text), len(from)))
	if err != nil {
		return ""
	}
	return t.Format(to)
}

// oneOf returns text in capitals if it is one of the terms that DICOM allows, and otherwise "".
func oneOf(text string, terms ...string) string {
	if text = strings.ToUpper(strings.TrimSpace(text)); slices.Contains(terms, text) {
		return text
	}
	return ""
}
