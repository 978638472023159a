package github

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/kernel/extend"
)

// answer is what GraphQL said of an issue or a pull request. Known is false if it would not say.
type answer[T any] struct {
	Mark  string `json:"mark"`
	Known bool   `json:"known"`
	Data  T      `json:"data"`
}

// ask reads fields of an issue or a pull request. GraphQL has no conditional requests,
// so the answer is kept for as long as the mark, made of what REST shows, stays the same.
func ask[T any](ctx context.Context, c *Client, ref forge.Ref, kind, fields, cursor, mark string) (answer[T], error) {
	key, mark := strings.Join([]string{c.api.Account(), ref.String(), fields, cursor}, " "), extend.Mark(mark)
	if old := forge.Recall[answer[T]](c.api.Notes, forge.SavedReplies, key); old.Mark == mark || c.api.Token == "" {
		c.api.Notes.Keep(key)
		return old, nil
	}
	type variables struct {
		Owner  string `json:"owner"`
		Name   string `json:"name"`
		Number int    `json:"number"`
		After  string `json:"after,omitempty"`
	}
	type reply struct {
		Data   struct{ Repository struct{ It json.RawMessage } }
		Errors []struct{ Type string }
	}
	path := "graphql"
	if strings.HasSuffix(c.api.Base.Path, "/v3/") {
		path = "../graphql"
	}
	got, err := rest.Post[reply](ctx, c.api, "the history of "+ref.String(), path, struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{
		"query($owner:String!,$name:String!,$number:Int!,$after:String){repository(owner:$owner,name:$name){it:" + kind + "(number:$number){" + fields + "}}}",
		variables{ref.Owner, ref.Name, ref.Number, cursor},
	})
	now := answer[T]{Mark: mark}
	if err != nil && !rest.Withheld(err) && !rest.HasStatus(err, http.StatusUnauthorized) {
		return now, err
	}
	if len(got.Errors) > 0 && got.Errors[0].Type == "RATE_LIMITED" {
		return now, rest.Unreachable("GitHub's rate limit for GraphQL is reached. Try again later.")
	}
	it := got.Data.Repository.It
	now.Known = len(got.Errors) == 0 && string(it) != "null" && json.Unmarshal(it, &now.Data) == nil
	forge.Note(c.api.Notes, forge.SavedReplies, key, now)
	return now, nil
}
