package app

import (
	"archive/zip"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACopiedZoneFileIsNamedOrRefused(t *testing.T) {
	zones, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skip("this Go has no zone database: ", err)
	}
	defer zones.Close()
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, data, 0o600) != nil {
			t.Fatal("cannot write ", name)
		}
		return path
	}
	zone := func(name string) []byte {
		data, err := fs.ReadFile(zones, name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	write("zone.tab", []byte("# zones\nJP\t+3539+13944\tAsia/Tokyo\n"))
	write("Asia/Tokyo", zone("Asia/Tokyo"))
	for name, want := range map[string]string{"Asia/Tokyo": "Asia/Tokyo", "UTC": "", "Europe/London": "--tz"} {
		got, err := localZone(write("localtime", zone(name)), dir)
		if err == nil && got != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("a copy of %s gives %q, %v", name, got, err)
		}
	}
}
