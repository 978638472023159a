package ntfy

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]struct {
		replies string
		exposed bool
	}{
		"https://example.com/ntfy/a_b-1/": {"https://example.com/ntfy/a_b-1-replies", false},
		"http://example.com:81/a":         {"http://example.com:81/a-replies", true},
		"http://[::1]:81/a":               {"http://[::1]:81/a-replies", false},
	} {
		if topic, err := Parse(address); err != nil || topic.Replies().URL() != want.replies || topic.IsExposed() != want.exposed {
			t.Errorf("%q gave %+v, %v", address, topic, err)
		}
	}
}

func TestARedirectIsNotFollowedAndAnEchoIsNotRepeated(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			t.Error("the redirect was followed")
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(http.StatusTemporaryRedirect)
		_, _ = w.Write([]byte(`{"error":"` + r.Header.Get("Authorization") + `"}`))
	}))
	defer server.Close()
	err := Topic{Server: server.URL, Name: "alerts", Token: "dummy"}.Publish(t.Context(), Message{Text: "Hello"})
	if err == nil || strings.Contains(err.Error(), "dummy") {
		t.Errorf("got %v", err)
	}
}
