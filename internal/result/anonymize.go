package result

import (
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"snapmri/ismrmrd"
)

// AnonymizeNotice tells a user what Anonymize cannot remove.
const AnonymizeNotice = "--anonymize removes header details only: faces in the images and file names stay"

// Anonymize returns a copy of info without patient details. Its header holds only the fields listed
// below. Each UID and measurement ID is replaced by a digest of itself, so files of one exam still
// belong together, and those of different exams stay apart. A result that is already anonymous is
// returned as it is.
func Anonymize(info *Info) *Info {
	if info.Settings["anonymize"] == true {
		return info
	}
	clean := *info
	clean.PatientID = ""
	clean.Settings = map[string]any{}
	maps.Copy(clean.Settings, info.Settings)
	clean.Settings["anonymize"] = true

	c := headerCopier{decoder: xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(info.Header, "?")))}
	if h, err := ismrmrd.ParseHeader(info.Header); err == nil {
		c.exam = fmt.Sprintf("%q", ExamDetails(info, h))
	}
	c.decoder.Strict = false
	// Every field that stays is ASCII, so the declared character set does not matter.
	c.decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if fields := c.children(""); fields != "" {
		clean.Header = xml.Header + strings.Replace(fields, ">", ` xmlns="http://www.ismrm.org/ISMRMRD">`, 1) + "\n"
	} else {
		clean.Header = ""
	}

	clean.Notes = slices.Clone(info.Notes)
	ids := strings.NewReplacer(c.measurementIDs...)
	for i, note := range clean.Notes {
		clean.Notes[i] = ids.Replace(note)
	}
	return &clean
}

var (
	uidPattern = regexp.MustCompile(`^[12](\.(0|[1-9]\d*))+$`)
	// Siemens shares this much of serial_patient_study_measurement across an exam.
	examNumber = regexp.MustCompile(`^[\d_]+_`)
)

// ValidUID tells a DICOM UID from a placeholder such as "0".
func ValidUID(text string) bool { return len(text) <= 64 && uidPattern.MatchString(text) }

// ExamDetails tells apart exams whose headers name the same frame of reference. h is info's header.
func ExamDetails(info *Info, h *ismrmrd.Header) []string {
	return []string{examNumber.FindString(strings.TrimSpace(h.Measurement.ID)), h.Subject.ID, h.Subject.Name, info.PatientID}
}

var (
	space  = []string{"matrixSize", "fieldOfView_mm"}
	axes   = []string{"x", "y", "z"}
	limits = []string{"minimum", "maximum", "center"}
)

// kept lists the children that stay, by parent. Dates, places, user parameters and text that an
// operator types, such as the protocol's name, are not among them.
var kept = map[string][]string{
	"":                       {"ismrmrdHeader"},
	"ismrmrdHeader":          {"version", "studyInformation", "measurementInformation", "acquisitionSystemInformation", "experimentalConditions", "encoding", "sequenceParameters"},
	"studyInformation":       {"studyInstanceUID", "studyUID"},
	"measurementInformation": {"measurementID", "patientPosition", "initialSeriesNumber", "measurementDependency", "seriesInstanceUIDRoot", "seriesInstanceUID", "frameOfReferenceUID"},
	"measurementDependency":  {"dependencyType", "measurementID"},

	"acquisitionSystemInformation": {"systemVendor", "systemModel", "systemFieldStrength_T", "relativeReceiverNoiseBandwidth", "receiverChannels"},
	"experimentalConditions":       {"H1resonanceFrequency_Hz"},
	"sequenceParameters":           {"TR", "TE", "TI", "flipAngle_deg", "sequence_type", "echo_spacing"},

	"encoding":           {"encodedSpace", "reconSpace", "encodingLimits", "trajectory", "parallelImaging", "echoTrainLength", "spacingBetweenSlices", "sliceThickness"},
	"encodedSpace":       space,
	"reconSpace":         space,
	"matrixSize":         axes,
	"fieldOfView_mm":     axes,
	"parallelImaging":    {"accelerationFactor", "calibrationMode", "interleavingDimension"},
	"accelerationFactor": {"kspace_encoding_step_1", "kspace_encoding_step_2"},
	"encodingLimits":     {"kspace_encoding_step_0", "kspace_encoding_step_1", "kspace_encoding_step_2", "average", "slice", "contrast", "phase", "repetition", "set", "segment"},
}

// words are the kept fields that hold text. The others hold a number or an identifier.
var words = []string{"patientPosition", "dependencyType", "systemVendor", "systemModel", "sequence_type",
	"trajectory", "calibrationMode", "interleavingDimension"}

// headerCopier copies the kept fields of a header, as far as it can be parsed.
type headerCopier struct {
	decoder *xml.Decoder
	// measurementIDs holds pairs of an ID and its replacement.
	measurementIDs []string
	// exam goes into the digest of the frame of reference, in place of the details that are dropped.
	exam string
}

// children reads to the end of the element called name and returns its kept children.
func (c *headerCopier) children(name string) string {
	allowed, isListed := kept[name]
	if !isListed {
		allowed = limits
	}
	var b strings.Builder
	for {
		token, err := c.decoder.Token()
		if _, end := token.(xml.EndElement); end || err != nil {
			return b.String()
		}
		start, ok := token.(xml.StartElement)
		if !ok {
			continue
		}
		child, content := start.Name.Local, ""
		switch {
		case !slices.Contains(allowed, child):
			_ = c.decoder.Skip() // An error comes again from Token.
		case kept[child] != nil || name == "encodingLimits":
			content = c.children(child)
		default:
			content = c.value(start)
		}
		if content != "" {
			fmt.Fprintf(&b, "<%s>%s</%s>", child, content, child)
		}
	}
}

// value reads a kept field and returns what may be stored of it.
func (c *headerCopier) value(start xml.StartElement) string {
	var text string
	err := c.decoder.DecodeElement(&text, &start)
	if text = strings.TrimSpace(text); err != nil || text == "" {
		return ""
	}
	switch name := start.Name.Local; {
	case name == "measurementID":
		replacement := fmt.Sprintf("anonymous-%x", digest(text)[:8])
		if len(text) >= 4 { // A shorter one would match other numbers in a note.
			c.measurementIDs = append(c.measurementIDs, text, replacement)
		}
		return replacement
	case strings.Contains(name, "UID"):
		if !ValidUID(text) { // Its digest would be a valid UID, which unrelated scans share.
			return ""
		}
		if name == "frameOfReferenceUID" {
			text += c.exam
		}
		return "2.25." + new(big.Int).SetBytes(digest(text)[:16]).String()
	case slices.Contains(words, name):
		var b strings.Builder
		_ = xml.EscapeText(&b, []byte(text))
		return b.String()
	}
	if _, err := strconv.ParseFloat(text, 64); err != nil {
		return ""
	}
	return text
}

func digest(identifier string) []byte {
	sum := sha256.Sum256([]byte("snapmri anonymize " + identifier))
	return sum[:]
}
