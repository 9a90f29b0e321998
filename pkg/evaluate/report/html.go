package report

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
)

//go:embed page.html
var pageTemplate string

// image is a plot inside the page.
type image struct {
	Source template.URL
	Alt    string
}

// WriteHTML writes the page as one file that loads nothing and runs nothing.
func (p *Page) WriteHTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"images": Section.images,
		"format": func(c Column, cell Cell) [2]string {
			value, margin := c.Format(cell)
			return [2]string{value, margin}
		},
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

func (s Section) images() ([]image, error) {
	var images []image
	for _, f := range s.plots {
		f, hasPoints := f.drawable()
		if !hasPoints {
			continue
		}
		svg, err := f.svg()
		if err != nil {
			return nil, fmt.Errorf("drawing %q: %w", f.title, err)
		}
		source := template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg)) //nolint:gosec // base64
		alt := f.y + " against " + f.x
		if alt != f.title {
			alt = f.title + ": " + alt
		}
		images = append(images, image{source, alt})
	}
	return images, nil
}
