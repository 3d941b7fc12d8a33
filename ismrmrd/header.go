package ismrmrd

import (
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

// Header holds the parts of an ISMRMRD XML header that reconstruction and export use.
// What the header lacks is zero.
type Header struct {
	Subject struct {
		Name      string `xml:"patientName"`
		ID        string `xml:"patientID"`
		Birthdate string `xml:"patientBirthdate"`
		Gender    string `xml:"patientGender"`
		WeightKg  Number `xml:"patientWeight_kg"`
		HeightM   Number `xml:"patientHeight_m"`
	} `xml:"subjectInformation"`
	Study struct {
		Date               string `xml:"studyDate"`
		Time               string `xml:"studyTime"`
		ID                 string `xml:"studyID"`
		AccessionNumber    string `xml:"accessionNumber"`
		ReferringPhysician string `xml:"referringPhysicianName"`
		Description        string `xml:"studyDescription"`
		InstanceUID        string `xml:"studyInstanceUID"`
		BodyPart           string `xml:"bodyPartExamined"`
	} `xml:"studyInformation"`
	Measurement struct {
		ID                  string `xml:"measurementID"`
		SeriesDate          string `xml:"seriesDate"`
		SeriesTime          string `xml:"seriesTime"`
		PatientPosition     string `xml:"patientPosition"`
		InitialSeriesNumber Number `xml:"initialSeriesNumber"`
		Protocol            string `xml:"protocolName"`
		SeriesDescription   string `xml:"seriesDescription"`
		FrameOfReferenceUID string `xml:"frameOfReferenceUID"`
		Dependencies        []struct {
			Type string `xml:"dependencyType"`
			ID   string `xml:"measurementID"`
		} `xml:"measurementDependency"`
	} `xml:"measurementInformation"`
	System struct {
		Vendor         string   `xml:"systemVendor"`
		Model          string   `xml:"systemModel"`
		FieldStrengthT Number   `xml:"systemFieldStrength_T"`
		NoiseBandwidth Number   `xml:"relativeReceiverNoiseBandwidth"`
		Channels       Number   `xml:"receiverChannels"`
		CoilNames      []string `xml:"coilLabel>coilName"`
		Institution    string   `xml:"institutionName"`
		Station        string   `xml:"stationName"`
	} `xml:"acquisitionSystemInformation"`
	FrequencyHz Number     `xml:"experimentalConditions>H1resonanceFrequency_Hz"`
	Encodings   []Encoding `xml:"encoding"`
	// Sequence gives times in milliseconds and angles in degrees. TE has a value per contrast.
	Sequence struct {
		TR        []Number `xml:"TR"`
		TE        []Number `xml:"TE"`
		TI        []Number `xml:"TI"`
		FlipAngle []Number `xml:"flipAngle_deg"`
		Type      string   `xml:"sequence_type"`
	} `xml:"sequenceParameters"`
	UserIntegers []struct {
		Name  string `xml:"name"`
		Value Number `xml:"value"`
	} `xml:"userParameters>userParameterLong"`
}

// Encoding describes how k-space was sampled and which image is wanted.
type Encoding struct {
	Encoded Space `xml:"encodedSpace"`
	Recon   Space `xml:"reconSpace"`
	// Lines and Partitions are the limits of the two phase-encoding counters.
	Lines           Limit  `xml:"encodingLimits>kspace_encoding_step_1"`
	Partitions      Limit  `xml:"encodingLimits>kspace_encoding_step_2"`
	Trajectory      string `xml:"trajectory"`
	TrajectoryName  string `xml:"trajectoryDescription>identifier"`
	CalibrationMode string `xml:"parallelImaging>calibrationMode"`
	MultibandFactor Number `xml:"parallelImaging>multiband>multiband_factor"`
}

// Space is a grid and its field of view in millimetres.
type Space struct {
	Matrix Vector `xml:"matrixSize"`
	FOV    Vector `xml:"fieldOfView_mm"`
}

// Vector has a value for the readout (X), phase (Y) and slice (Z) axes.
type Vector struct {
	X Number `xml:"x"`
	Y Number `xml:"y"`
	Z Number `xml:"z"`
}

func (v Vector) along(axis int) Number { return [3]Number{v.X, v.Y, v.Z}[axis] }

// Limit is the range of a counter, both ends included, and its value at the centre of k-space.
type Limit struct {
	Minimum Number `xml:"minimum"`
	Maximum Number `xml:"maximum"`
	Center  Number `xml:"center"`
}

// Number is a finite number in a header. Text that is not one reads as zero.
type Number float64

// UnmarshalText implements encoding.TextUnmarshaler, and never fails.
func (n *Number) UnmarshalText(text []byte) error {
	if value, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64); err == nil && math.Abs(value) < 1e30 {
		*n = Number(value)
	}
	return nil
}

// Int returns the nearest count, from 0 to 2³⁰: headers say 35.9996 for 36.
func (n Number) Int() int { return int(math.Round(min(max(float64(n), 0), 1<<30))) }

var declaredEncoding = regexp.MustCompile(`^[^<]*<\?xml[^>]*encoding=["']([\w.:-]+)`)

// ParseHeader reads an XML header, with or without namespace prefixes, in the character set that
// it declares. Empty text gives an empty header.
func ParseHeader(text string) (*Header, error) {
	header := new(Header)
	if strings.TrimSpace(text) == "" {
		return header, nil
	}
	// Text that matches the pattern is not in UTF-16, whatever it says.
	if match := declaredEncoding.FindStringSubmatch(text); match != nil && !strings.HasPrefix(strings.ToLower(match[1]), "utf") {
		if charset, err := htmlindex.Get(match[1]); err == nil {
			text, _ = charset.NewDecoder().String(text)
		}
	}
	text = strings.Map(func(r rune) rune { // Map also mends invalid UTF-8
		if r < ' ' && r != '\n' && r != '\t' || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	}, text)
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict = false // scanners write a bare & in protocol names
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := decoder.Decode(header); err != nil {
		return nil, fmt.Errorf("the header is not valid XML (%w); convert the scan again", err)
	}
	return header, nil
}

// encoding returns encoding space i, or an empty one.
func (h *Header) encoding(i int) Encoding {
	if i < len(h.Encodings) {
		return h.Encodings[i]
	}
	return Encoding{}
}

// NoiseID returns the measurement ID of the noise scan that this scan names, or "".
func (h *Header) NoiseID() string {
	for _, dependency := range h.Measurement.Dependencies {
		if word(dependency.Type) == "noise" {
			return strings.TrimSpace(dependency.ID)
		}
	}
	return ""
}

var multibandParameter = regexp.MustCompile(`(?i)^(multi_?band|mb|sms|slice_?accel(eration)?)_?factor$`)

// checkSampling refuses what the header shows not to be a plain Cartesian scan.
func (h *Header) checkSampling(e Encoding) error {
	trajectory, name := word(e.Trajectory), word(e.TrajectoryName)
	multiband := e.MultibandFactor > 1
	for _, parameter := range h.UserIntegers {
		multiband = multiband || parameter.Value > 1 && multibandParameter.MatchString(word(parameter.Name))
	}
	switch {
	case trajectory == "epi" || strings.HasSuffix(name, "epi") || word(h.Sequence.Type) == "epi":
		return unsupported("an EPI scan")
	case slices.Contains([]string{"radial", "goldenangle"}, trajectory):
		return unsupported("a radial scan")
	case trajectory == "spiral":
		return unsupported("a spiral scan")
	case trajectory != "" && trajectory != "cartesian":
		return unsupported(fmt.Sprintf("a scan with the trajectory %.40q", strings.TrimSpace(trajectory+" "+name)))
	case multiband:
		return unsupported("a simultaneous multi-slice scan")
	}
	return nil
}

// word normalises a keyword of the header.
func word(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
