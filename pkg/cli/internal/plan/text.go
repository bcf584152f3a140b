package plan

import (
	"fmt"
	"strings"

	"shoal.dev/shoal/internal/util"
	"shoal.dev/shoal/pkg/cli/internal/printer"
)

// plenty is the room from which a figure means only that nothing bounds it.
const plenty = 1_000_000_000

// Text words the report for a terminal.
func (r *Report) Text() string {
	var blocks []string
	for i := range r.Workloads {
		blocks = append(blocks, r.Workloads[i].text())
	}
	var end strings.Builder
	for _, warning := range r.Warnings {
		end.WriteString(printer.Wrap("Warning: ", warning))
	}
	if r.Brake != "" {
		end.WriteString(printer.Wrap("Brake: ", r.Brake))
	}
	if len(r.Lose) > 0 && len(r.Workloads) > 0 {
		end.WriteString(printer.Wrap("", r.verdict()))
	}
	if end.Len() > 0 {
		blocks = append(blocks, end.String())
	}
	return strings.Join(blocks, "\n")
}

func (r *Report) verdict() string {
	without := "Without " + util.JoinList(r.Lose, 10)
	var short []string
	for i := range r.Workloads {
		if w := &r.Workloads[i]; len(w.Shortfall) > 0 {
			short = append(short, w.Namespace+"/"+w.Name)
		}
	}
	if len(short) == 0 {
		return fmt.Sprintf("%s, every replica of %s has a place.", without, util.Pluralize(len(r.Workloads), "workload"))
	}
	return fmt.Sprintf("%s, %d of %s would fall short: %s.", without, len(short), util.Pluralize(len(r.Workloads), "workload"),
		util.JoinList(short, 20))
}

func (w *Workload) text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s %s/%s: %s\n", w.Kind, w.Namespace, w.Name, util.Pluralize(w.DesiredReplicas, "replica"))
	table := printer.Table{Indent: "  "}
	if len(w.Clusters) > 0 {
		table.Row("MEMBER", "NOW", "AFTER", "REASON", "WHY")
	}
	for i := range w.Clusters {
		c := &w.Clusters[i]
		table.Row(c.Name, c.CurrentReplicas, c.DesiredReplicas, c.Reason, c.Message)
	}
	out.WriteString(table.String())

	lead := "  Room:  "
	for i := range w.Clusters {
		if c := &w.Clusters[i]; c.Room != nil {
			out.WriteString(printer.Wrap(lead, c.Name+": "+c.Room.String()))
			lead = strings.Repeat(" ", len(lead))
		}
	}
	for _, short := range w.Shortfall {
		out.WriteString(printer.Wrap("  Short: ", short.Message))
	}
	if s := w.Survivable; s != nil && s.Holds {
		out.WriteString(printer.Wrap("  Survivable: ", s.Message))
	} else if s != nil {
		out.WriteString(printer.Wrap("  Not survivable: ", s.Message))
	}
	for _, warning := range w.Warnings {
		out.WriteString(printer.Wrap("  Warning: ", warning))
	}
	return out.String()
}

// String words the room, as in "3 more fit; quota compute has 1500m of requests.cpu left".
func (r *Room) String() string {
	var fit string
	switch {
	case r.Free == nil:
		fit = "unknown"
	case *r.Free >= plenty:
		fit = "no limit"
	case *r.Free == 0:
		fit = "no more fit"
	case *r.Free == 1:
		fit = "1 more fits"
	default:
		fit = fmt.Sprintf("%d more fit", *r.Free)
	}
	return strings.TrimSuffix(fit+"; "+r.Bound, "; ")
}
