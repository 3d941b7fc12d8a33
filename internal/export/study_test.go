package export

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/suyashkumar/dicom/pkg/tag"

	"snapmri/internal/result"
)

const (
	scannerFrame = "1.3.12.2.1107.5.2.19.45387.1.2019"
	patientName  = "Müller^Zoë=山田^太郎"
	fullHeader   = `<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD">
<subjectInformation><patientName>` + patientName + `</patientName><patientID>MRN-778899</patientID>
<patientBirthdate>1961-02-03</patientBirthdate><patientGender>F</patientGender></subjectInformation>
<studyInformation><studyDate>2019-03-14</studyDate><studyTime>22:34:35</studyTime><studyID>STUDY-5566</studyID>
<accessionNumber>99887766</accessionNumber><referringPhysicianName>Okafor^Ada</referringPhysicianName>
<studyDescription>Headache, Okafor</studyDescription><studyInstanceUID>1.3.12.2.1107.45387.9</studyInstanceUID></studyInformation>
<measurementInformation><measurementID>45387_1079885_1079904_349</measurementID><patientPosition>HFS</patientPosition>
<protocolName>t2_tse</protocolName><frameOfReferenceUID>` + scannerFrame + `</frameOfReferenceUID></measurementInformation>
<acquisitionSystemInformation><systemVendor>SIEMENS</systemVendor><systemFieldStrength_T>2.89</systemFieldStrength_T>
<institutionName>Saint Elsewhere</institutionName></acquisitionSystemInformation>
<sequenceParameters><TR>5500</TR><TE>12</TE><TE>96</TE></sequenceParameters></ismrmrdHeader>`
)

func checkNoIdentifier(t *testing.T, root string) {
	t.Helper()
	for name, file := range contents(t, root) {
		for _, secret := range []string{"Müller", "山田", "MRN-778899", "19610203", "1961-02-03", "20190314", "2019-03-14",
			"STUDY-5566", "99887766", "Okafor", ".45387", "1079885", "Elsewhere", "fastmri-id"} {
			if strings.Contains(file, secret) {
				t.Errorf("%s%s holds %q", root, name, secret)
			}
		}
	}
}

// scanWith returns a result with a header.
func scanWith(fingerprint, header string) *fake {
	r := newFake(slab(axial, 1))
	r.info.Fingerprint, r.info.Header = fingerprint, header
	return r
}

// converted is a header as siemens_to_ismrmrd writes it, with no patient and no study.
func converted(frame, measurement string) string {
	return "<ismrmrdHeader><measurementInformation><measurementID>" + measurement + "</measurementID><frameOfReferenceUID>" +
		frame + "</frameOfReferenceUID></measurementInformation></ismrmrdHeader>"
}

func firstImage(t *testing.T, r *fake, o Options) parsed {
	t.Helper()
	return parse(t, exported(t, "dicom", r, o), "image/00001.dcm")
}

func (p parsed) want(texts map[tag.Tag]string) {
	p.t.Helper()
	for t, want := range texts {
		if got := p.text(t); got != want {
			p.t.Errorf("%s is %q, want %q", tag.MustFind(t).Keyword, got, want)
		}
	}
}

func TestPatientAndStudyComeFromTheScan(t *testing.T) {
	r := newFake(append(slab(axial, 1), varied(slab(axial, 1), func(im *result.Image) { im.Contrast = 1 })...))
	r.info.Header = fullHeader
	parse(t, exported(t, "dicom", r, Options{}), "uncertainty-contrast2/00001.dcm").want(map[tag.Tag]string{
		tag.PatientName: patientName, tag.PatientID: "MRN-778899", tag.PatientBirthDate: "19610203", tag.PatientSex: "F",
		tag.StudyInstanceUID: "1.3.12.2.1107.45387.9", tag.StudyDate: "20190314", tag.StudyTime: "223435",
		tag.AccessionNumber: "99887766", tag.FrameOfReferenceUID: scannerFrame, tag.PatientPosition: "HFS",
		tag.RepetitionTime: "5500", tag.EchoTime: "96", tag.SeriesDescription: "RESEARCH uncertainty, contrast 2, t2_tse",
	})
}

func TestOneExamSharesAPseudonymAndOthersNeverMerge(t *testing.T) {
	anonymous := func(r *fake) *fake {
		r.info = *result.Anonymize(&r.info)
		return r
	}
	exams := [][]*fake{
		{scanWith("a", converted(scannerFrame, "45387_1_2_349")), scanWith("b", converted(scannerFrame, "45387_1_2_350"))},
		{anonymous(scanWith("a", converted(scannerFrame, "45387_1_2_349"))), anonymous(scanWith("b", converted(scannerFrame, "45387_1_2_350")))},
		{scanWith("c", converted(scannerFrame, "45387_8_9_351"))},
		{scanWith("d", converted(scannerFrame+"1", "45387_1_2_349"))},
		{scanWith("e", ""), scanWith("e", "")},
		{scanWith("f", "")},
		{scanWith("g", converted("0", "1"))},
		{scanWith("h", converted("0", "1"))},
	}
	for _, key := range []tag.Tag{tag.PatientID, tag.PatientName, tag.StudyInstanceUID} {
		examOf := map[string]int{}
		for i, exam := range exams {
			for _, r := range exam {
				examOf[firstImage(t, r, Options{}).text(key)] = i
			}
			if len(examOf) != i+1 {
				t.Fatalf("%s after exam %d: %v", tag.MustFind(key).Keyword, i, examOf)
			}
		}
	}
}

func TestAnonymousExportHoldsNoIdentifier(t *testing.T) {
	r := scanWith("a", fullHeader)
	r.info.PatientID = "fastmri-id"
	r.info = *result.Anonymize(&r.info)
	dir := exported(t, "dicom", r, Options{ParametricMap: true})
	checkNoIdentifier(t, dir)
	parse(t, dir, "image/00001.dcm").want(map[tag.Tag]string{tag.PatientIdentityRemoved: "YES", tag.RepetitionTime: "5500"})
}

// scannerImage writes a DICOM file whose patient's name is in another character set.
func scannerImage(t *testing.T, characterSet, name, frame string) string {
	var file strings.Builder
	must(t, dataset{
		tag.SOPClassUID: classMR, tag.SOPInstanceUID: "1.2.3.4", tag.PatientName: "NAME", tag.PatientID: "LIKE-1",
		tag.StudyInstanceUID: "1.2.3.5", tag.AccessionNumber: "ACC-1", tag.FrameOfReferenceUID: frame,
	}.write(&file))
	path := filepath.Join(t.TempDir(), "scanner.dcm")
	value := func(text string) string { // as stored: its length, then itself padded to an even one
		text += strings.Repeat(" ", len(text)%2)
		return string([]byte{byte(len(text)), 0}) + text
	}
	recode := strings.NewReplacer(value("ISO_IR 192"), value(characterSet), value("NAME"), value(name))
	must(t, os.WriteFile(path, []byte(recode.Replace(file.String())), 0o666))
	return path
}

func TestLike(t *testing.T) {
	scan := scanWith("a", converted(scannerFrame, "1"))
	for characterSet, name := range map[string][2]string{
		"ISO_IR 100":       {"M\xfcller^Zo\xeb", "Müller^Zoë"},
		"ISO_IR 144":       {"\xb8\xd2\xd0\xdd", "Иван"},
		"GB18030":          {"Wang=\xcd\xf5", "Wang=王"},
		`\ISO 2022 IR 87`:  {"Yamada=\x1b$B;3ED\x1b(B", "Yamada=山田"},
		`\ISO 2022 IR 149`: {"Hong=\x1b$)C\xc8\xab", "Hong=홍"},
	} {
		exam, err := ReadExam(scannerImage(t, characterSet, name[0], scannerFrame))
		must(t, err)
		firstImage(t, scan, Options{Like: exam}).want(map[tag.Tag]string{
			tag.PatientName: name[1], tag.PatientID: "LIKE-1", tag.StudyInstanceUID: "1.2.3.5", tag.AccessionNumber: "ACC-1",
			tag.FrameOfReferenceUID: scannerFrame,
		})
	}
}

func TestLikeRefusesAnotherExam(t *testing.T) {
	for _, c := range []struct{ frame, header, want string }{
		{"1.2.99", converted(scannerFrame, "1"), "frame of reference"},
		{"", converted(scannerFrame, "1"), "frame of reference"},
		{scannerFrame, strings.Replace(fullHeader, scannerFrame, "", 1), "patient"},
	} {
		exam, err := ReadExam(scannerImage(t, "ISO_IR 100", "Doe", c.frame))
		must(t, err)
		wantError(t, Write(t.Context(), "dicom", scanWith("a", c.header), filepath.Join(t.TempDir(), "x"), Options{Like: exam}), c.want)
	}
}

func TestUnreadableLike(t *testing.T) {
	path := scannerImage(t, "ISO_IR 192", "M\xfcller", scannerFrame)
	_, err := ReadExam(path)
	wantError(t, err, "cannot decode its PatientName")
	_, err = ReadExam(scannerImage(t, "ISO_IR 166", "\xa1", scannerFrame))
	wantError(t, err, "cannot read it as DICOM")
	file := contents(t, scannerImage(t, "ISO_IR 100", "Doe", scannerFrame))[""]
	for size := range strings.Index(file, "1.2.3.5") {
		must(t, os.WriteFile(path, []byte(file[:size]), 0o666))
		_, err := ReadExam(path)
		wantError(t, err, path)
	}
}

func TestLongNameInAnotherScriptSurvives(t *testing.T) {
	const name = "Константинопольская^Александра^Владимировна"
	firstImage(t, scanWith("a", strings.Replace(fullHeader, patientName, name, 1)), Options{}).want(map[tag.Tag]string{tag.PatientName: name})
}
