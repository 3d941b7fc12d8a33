package export

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// ranInOwnNetwork runs the test again in a network that has nothing but a loopback, because Orthanc cannot be
// told which address to listen on. It returns false in that run, and where the system allows no such network.
func ranInOwnNetwork(t *testing.T) bool {
	const marker = "SNAPMRI_TEST_OWN_NETWORK"
	if os.Getenv(marker) != "" {
		if err := raiseLoopback(); err != nil {
			fmt.Println(err)
			os.Exit(noNetwork)
		}
		return false
	}
	var out bytes.Buffer
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), marker+"=1"), &out, &out
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	err := again.Run()
	if again.ProcessState == nil || again.ProcessState.ExitCode() == noNetwork {
		t.Logf("no private network (%v %s), so only Orthanc's own settings keep other hosts out", err, &out)
		return false
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return true
}

// noNetwork is the exit status of a run that may not use its own network.
const noNetwork = 77

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func freePort(t *testing.T) int {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, l.Close())
	return l.Addr().(*net.TCPAddr).Port
}

// startOrthanc runs an empty Orthanc that serves only this machine. It returns the DICOM port and
// a function that reads the REST interface.
func startOrthanc(t *testing.T) (port int, get func(path string, into any) error) {
	program, dir := tool(t, "Orthanc"), t.TempDir()
	port, web := freePort(t), freePort(t)
	config, err := json.Marshal(map[string]any{
		"StorageDirectory": dir, "IndexDirectory": dir, "DicomPort": port, "HttpPort": web,
		"RemoteAccessAllowed": false, "DefaultEncoding": "Utf8", "DicomAlwaysAllowStore": false, "DicomAlwaysAllowEcho": false,
		"DicomCheckModalityHost": true, "DicomModalities": map[string]any{"test": []any{"STORESCU", "127.0.0.1", port}},
	})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "orthanc.json"), config, 0o666))
	server := exec.CommandContext(t.Context(), program, filepath.Join(dir, "orthanc.json"))
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The test's context has killed it.
	get = func(path string, into any) error {
		response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d%s", web, path))
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		return json.NewDecoder(response.Body).Decode(into)
	}
	for deadline := time.Now().Add(time.Minute); get("/system", new(any)) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("Orthanc did not start")
		}
	}
	return port, get
}

func TestOrthancLoadsOneStudy(t *testing.T) {
	tool(t, "storescu")
	tool(t, "Orthanc")
	if ranInOwnNetwork(t) {
		return
	}
	t.Setenv("TCP_NODELAY", "1") // Without it, DCMTK waits 40 ms a message.
	port, get := startOrthanc(t)
	dir := exported(t, "dicom", dynamic(), Options{ParametricMap: true})
	for range 2 { // Sending it again must add nothing.
		runTool(t, "storescu", "--scan-directories", "--recurse", "--required", "127.0.0.1", fmt.Sprint(port), dir)
	}
	var studies []struct {
		PatientMainDicomTags struct{ PatientName string }
		Series               []string
	}
	var instances []string
	must(t, get("/studies?expand", &studies))
	must(t, get("/instances", &instances))
	if len(studies) != 1 || len(studies[0].Series) != 2*len(kinds) || studies[0].PatientMainDicomTags.PatientName != patientName {
		t.Errorf("Orthanc holds %+v", studies)
	}
	if want := 2 * (3*6 + 1); len(instances) != want {
		t.Errorf("Orthanc holds %d instances, want %d", len(instances), want)
	}
}
