package connector

import (
	"slices"
	"time"

	"loopx/kernel"
)

// View is a connector, as front ends show it.
type View struct {
	Name    string   `json:"name"`
	Source  string   `json:"source"`
	Outlet  bool     `json:"outlet"`
	Every   string   `json:"every,omitempty"`
	Values  []Series `json:"values"`
	Rules   []string `json:"rules"`
	Failure *Failure `json:"failure,omitempty"`
}

// Series is one value over time.
type Series struct {
	Name   string `json:"name"`
	Select string `json:"select"`
	// Value is the latest, At its time and Level its level as evidence. They are absent
	// until there is one.
	Value Value        `json:"value,omitempty"`
	At    time.Time    `json:"at,omitzero"`
	Level kernel.Level `json:"level,omitempty"`
	// Points are its readings, the oldest first.
	Points []Point `json:"points,omitempty"`
}

// Point is a value at a time.
type Point struct {
	At    time.Time `json:"at"`
	Value Value     `json:"value"`
}

// Has reports whether the goal has, or had, a connector.
func Has(tx *kernel.Tx) (found bool) {
	tx.IDs(kind, "", func(string) bool {
		found = true
		return false
	})
	return found
}

// List gives the connectors by name, with every reading that they keep.
func List(tx *kernel.Tx) []View {
	views := []View{}
	for _, c := range connectors(tx) {
		views = append(views, c.view())
	}
	return views
}

// Show gives one connector.
func Show(tx *kernel.Tx, given string) (View, error) {
	c, err := find(tx, given)
	if err != nil {
		return View{}, err
	}
	return c.view(), nil
}

func (c *connector) view() View {
	v := View{Name: c.ID, Source: c.Source.String(), Outlet: c.Outlet, Values: []Series{}, Rules: []string{}, Failure: c.Failure}
	if c.Every > 0 {
		v.Every = c.Every.String()
	}
	for _, p := range c.Values {
		s := Series{Name: p.Name, Select: p.Select}
		for _, r := range c.Readings {
			if value, found := r.Values[p.Name]; found {
				s.Value = value
				s.At = r.At
				s.Level = kernel.Observed
				s.Points = append(s.Points, Point{r.At, value})
			}
		}
		v.Values = append(v.Values, s)
	}
	for _, r := range c.Rules {
		v.Rules = append(v.Rules, r.String())
	}
	return v
}

// Last gives the view with only the last n points of each value.
func (v View) Last(n int) View {
	v.Values = slices.Clone(v.Values)
	for i, s := range v.Values {
		v.Values[i].Points = s.Points[max(len(s.Points)-n, 0):]
	}
	return v
}
