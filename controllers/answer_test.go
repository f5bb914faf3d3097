package controllers

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
)

func askHandler(t *testing.T, handler http.HandlerFunc) answer {
	server := httptest.NewServer(handler)
	defer server.Close()
	line := &line{address: server.Listener.Addr().String()}
	defer line.close()
	return ask(t.Context(), line)
}

func TestRubbishIsNoReport(t *testing.T) {
	ready := `{"type":"Ready","status":"True","reason":"Streaming"}`
	for _, body := range []string{
		"", "null", "[]", "{}", "<html>", strings.Repeat("[", 100_000),
		`{"conditions":[` + ready + `],"lag":"for ever"}`,
		`{"conditions":[` + ready + `,` + ready + `]}`,
		`{"conditions":[{"type":"Ready","status":"Perhaps","reason":"Streaming"}]}`,
		`{"conditions":[{"type":"Ready","status":"False","reason":"two words"}]}`,
	} {
		_, err := new(reports).parse([]byte(body))
		require.ErrorIs(t, err, errNotAStatus, "%.60s", body)
	}
	_, err := new(reports).parse([]byte(`{"conditions":[` + ready + `],"aFieldOfALaterVersion":1}`))
	require.NoError(t, err)
}

func TestAnEndlessAnswerIsCutOff(t *testing.T) {
	got := askHandler(t, func(response http.ResponseWriter, _ *http.Request) {
		for chunk := make([]byte, 1<<16); ; {
			if _, err := response.Write(chunk); err != nil {
				return
			}
		}
	})
	require.ErrorContains(t, got.err, "longer than 256 KiB")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	got := askHandler(t, func(response http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/status" {
			http.Redirect(response, request, "/elsewhere", http.StatusFound)
			return
		}
		answering(streaming())(response, request)
	})
	require.ErrorContains(t, got.err, "HTTP 302")
}

func TestAReportIsBoundedAndSafeToPrint(t *testing.T) {
	status := streaming()
	status.Checkpoint = "\x1b[2J" + strings.Repeat("é", 10_000)
	status.Misses = make([]v1alpha1.Miss, 1000)
	report, err := new(reports).parse(toJSON(status))
	require.NoError(t, err)
	require.Len(t, report.Misses, maxListItems)
	require.Equal(t, " [2J"+strings.Repeat("é", maxTextBytes/2-2)+"…", report.Checkpoint)
}
