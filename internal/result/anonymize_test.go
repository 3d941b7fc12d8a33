package result

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"snapmri/ismrmrd"
)

// identified has SECRET, or 424242 in a UID, wherever a header can give someone away.
const identified = `<?xml version="1.0" encoding="ISO-8859-1"?>
<n:ismrmrdHeader xmlns:n="http://www.ismrm.org/ISMRMRD" owner="SECRET"><!-- SECRET -->SECRET
<n:subjectInformation><n:patientName>M` + "\xfc" + `ller SECRET</n:patientName></n:subjectInformation>
<n:studyInformation><n:studyDate>SECRET</n:studyDate><n:studyInstanceUID>1.2.424242</n:studyInstanceUID></n:studyInformation>
<n:measurementInformation>
  <n:measurementID>%s</n:measurementID><n:patientPosition by="SECRET">HFS</n:patientPosition><n:protocolName>SECRET</n:protocolName>
  <n:measurementDependency><n:dependencyType>Noise</n:dependencyType><n:measurementID>SECRET_1</n:measurementID></n:measurementDependency>
  <n:frameOfReferenceUID>1.3.424242</n:frameOfReferenceUID>
</n:measurementInformation>
<n:acquisitionSystemInformation><n:systemVendor>A &amp; B<n:serial>SECRET</n:serial></n:systemVendor><n:stationName>SECRET</n:stationName></n:acquisitionSystemInformation>
<n:encoding><n:reconSpace><n:matrixSize><n:x>320</n:x><n:y>SECRET</n:y></n:matrixSize></n:reconSpace>
  <n:encodingLimits><n:kspace_encoding_step_1><n:center>97</n:center></n:kspace_encoding_step_1></n:encodingLimits></n:encoding>
<n:sequenceParameters><n:TE>3</n:TE><n:TE>6.5</n:TE></n:sequenceParameters>
<n:userParameters><n:userParameterString><n:value>SECRET</n:value></n:userParameterString></n:userParameters><n:future>SECRET</n:future>
</n:ismrmrdHeader>`

func anonymous(t *testing.T, header string, notes ...string) (*Info, *ismrmrd.Header) {
	info := &Info{Header: header, PatientID: "SECRET", Notes: notes}
	clean := Anonymize(info)
	if text := fmt.Sprint(clean); strings.Contains(text, "SECRET") || strings.Contains(text, "424242") {
		t.Errorf("a secret stays in %s", text)
	}
	if info.Header != header || info.Settings != nil {
		t.Error("the original was changed")
	}
	parsed, err := ismrmrd.ParseHeader(clean.Header)
	must(t, err)
	return clean, parsed
}

func TestAnonymizeKeepsTechnicalFieldsAndLinks(t *testing.T) {
	info, scan := anonymous(t, fmt.Sprintf(identified, "SECRET_2"), "It names the scan SECRET_1.")
	_, noise := anonymous(t, fmt.Sprintf(identified, "SECRET_1"))
	e := scan.Encodings[0]
	if got := fmt.Sprintln(scan.System.Vendor, scan.Measurement.PatientPosition, e.Recon.Matrix.X, e.Lines.Center, scan.Sequence.TE); got != "A & B HFS 320 97 [3 6.5]\n" {
		t.Errorf("the technical fields are %s", got)
	}
	if scan.NoiseID() != noise.Measurement.ID || scan.Measurement.ID == noise.Measurement.ID || scan.Study.InstanceUID != noise.Study.InstanceUID {
		t.Errorf("the links between the files of one exam are lost: %+v and %+v", scan, noise)
	}
	uid := regexp.MustCompile(`^2\.25\.[1-9]\d{30,38}$`)
	if study, frame := scan.Study.InstanceUID, scan.Measurement.FrameOfReferenceUID; !uid.MatchString(study) || !uid.MatchString(frame) || study == frame {
		t.Errorf("the UIDs are %q and %q", study, frame)
	}
	if !reflect.DeepEqual(Anonymize(info), info) {
		t.Error("anonymizing twice changes the identifiers")
	}
}

func TestAnonymizeLeaksNothingFromACutHeader(t *testing.T) {
	header := fmt.Sprintf(identified, "SECRET_2")
	for n := range len(header) {
		anonymous(t, header[:n])
	}
}

func TestAnonymizeKeepsUnrelatedScansApart(t *testing.T) {
	for _, placeholder := range []string{"0", "none", "0.0.0"} {
		_, h := anonymous(t, strings.NewReplacer("1.2.424242", placeholder, "1.3.424242", placeholder).Replace(identified))
		if uids := h.Study.InstanceUID + h.Measurement.FrameOfReferenceUID; uids != "" {
			t.Errorf("the placeholder %q became %s", placeholder, uids)
		}
	}
	frame := func(id, patient string) string {
		_, h := anonymous(t, strings.Replace(fmt.Sprintf(identified, id), "ller", patient, 1))
		return h.Measurement.FrameOfReferenceUID
	}
	if first := frame("7_8_9_1", "a"); first != frame("7_8_9_2", "a") || first == frame("7_8_5_1", "a") || first == frame("7_8_9_1", "b") {
		t.Error("the frame of reference should follow the exam and the patient, and not the measurement")
	}
}
