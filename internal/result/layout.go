package result

// FormatVersion is the version of the file that this program writes, and the newest that it reads.
// Adding a dataset or an attribute does not change it.
const FormatVersion = 1

// The names in the file. docs/results.md describes them.
const (
	formatAttr = "format_version"

	reconstructionData = "reconstruction"
	uncertaintyData    = "uncertainty"
	drawsData          = "draws"
	headerData         = "ismrmrd_header"
	notesData          = "notes"
)

// textAttrs are the attributes that are not settings. Empty ones are not stored.
func (info *Info) textAttrs() map[string]*string {
	return map[string]*string{
		"source": &info.Source, "source_fingerprint": &info.Fingerprint, "source_stamp": &info.Stamp,
		"version": &info.Version, "model": &info.Model,
		"acquisition": &info.Acquisition, "patient_id": &info.PatientID,
	}
}

// columns are the datasets with one row per image.
var columns = []column{
	scalar("slice", func(m *Image) *int { return &m.Slice }),
	scalar("contrast", func(m *Image) *int { return &m.Contrast }),
	scalar("phase", func(m *Image) *int { return &m.Phase }),
	scalar("repetition", func(m *Image) *int { return &m.Repetition }),
	scalar("set", func(m *Image) *int { return &m.Set }),
	vector("position", func(m *Image) *[3]float64 { return &m.Position }),
	vector("read_dir", func(m *Image) *[3]float64 { return &m.ReadDir }),
	vector("phase_dir", func(m *Image) *[3]float64 { return &m.PhaseDir }),
	vector("slice_dir", func(m *Image) *[3]float64 { return &m.SliceDir }),
	vector("spacing", func(m *Image) *[3]float64 { return &m.Spacing }),
	scalar("true_accel", func(m *Image) *float64 { return &m.Accel }),
	scalar("noise_level", func(m *Image) *float64 { return &m.Noise }),
	scalar("misfit", func(m *Image) *float64 { return &m.Misfit }),
	boolean("flagged", func(m *Image) *bool { return &m.Flagged }),
}
