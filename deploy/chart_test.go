package deploy_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const (
	required = "image.repository=example.com/usher,image.tag=v1,store.url=s3://shop/store,training.ratings={s3://shop/ratings.csv}"
	optional = "store.url=,store.volume.size=1Gi,tls.existingSecret=tls,tls.requireClientCertificate=true,canary.enabled=true," +
		"training.shards=3,training.events={/data/events.csv},training.items=/data/items.csv,batch.snapshot=night-1,batch.outputClaim=lists," +
		"monitoring.serviceMonitor.enabled=true,monitoring.rules.enabled=true,monitoring.dashboard.enabled=true"
)

// object has the fields that the tests read, of every kind.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		Groups   []ruleGroup
		Template struct {
			Spec struct{ Containers []container }
		}
	}
}

type container struct {
	Args      []string
	Resources struct{ Limits map[string]string }
}

func helm(verb, settings string) []string {
	return []string{verb, chart, "--set", required, "--set", settings}
}

// render returns the objects by kind and name. The hash in a Job's name is cut off.
func render(t *testing.T, settings string) map[string]object {
	t.Helper()
	manifest := output(t, tool(t, "helm", append(helm("template", settings), "--name-template", "shop", "--namespace", "web")...))
	objects := map[string]object{}
	for decoder := yaml.NewDecoder(bytes.NewReader(manifest)); ; {
		var o object
		if err := decoder.Decode(&o); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		name := o.Metadata.Name
		if o.Kind == "Job" {
			name = name[:strings.LastIndex(name, "-")]
		}
		objects[o.Kind+"/"+name] = o
	}
}

func TestChartPassesLint(t *testing.T) {
	for _, settings := range []string{required, optional} {
		output(t, tool(t, "helm", append(helm("lint", settings), "--strict")...))
	}
}

func TestChartMakesTheObjectsAskedFor(t *testing.T) {
	usual := []string{
		"CronJob/shop-usher-train", "Deployment/shop-usher", "HorizontalPodAutoscaler/shop-usher", "Job/shop-usher-train",
		"PodDisruptionBudget/shop-usher", "Secret/shop-usher-token", "Service/shop-usher", "Service/shop-usher-headless",
		"ServiceAccount/shop-usher-server", "ServiceAccount/shop-usher-training",
	}
	for settings, want := range map[string][]string{
		required: usual,
		optional: append([]string{
			"ConfigMap/shop-usher-dashboard", "Deployment/shop-usher-canary", "Job/shop-usher-batch", "PersistentVolumeClaim/shop-usher-store",
			"PrometheusRule/shop-usher", "Service/shop-usher-canary", "Service/shop-usher-canary-headless", "ServiceAccount/shop-usher-batch",
			"ServiceMonitor/shop-usher",
		}, usual...),
		"training.enabled=false,server.autoscaling.enabled=false,auth.existingSecret=mine": {
			"Deployment/shop-usher", "PodDisruptionBudget/shop-usher", "Service/shop-usher", "Service/shop-usher-headless",
			"ServiceAccount/shop-usher-server",
		},
	} {
		got := slices.Sorted(maps.Keys(render(t, settings)))
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", settings, got, want)
		}
	}
}

// With --help, usher refuses a flag that it does not know, and then stops.
func TestUsherKnowsTheChartsFlags(t *testing.T) {
	for _, o := range render(t, optional) {
		for _, c := range o.Spec.Template.Spec.Containers {
			var args []string
			for _, arg := range c.Args {
				args = append(args, strings.ReplaceAll(arg, "$(JOB_COMPLETION_INDEX)", "0"))
			}
			usher(t, append(args, "--help")...)
		}
	}
}

func TestMemoryFollowsTheSettings(t *testing.T) {
	objects := render(t, "server.largestSnapshot=1.5Gi,training.resources.limits.memory=8Gi")
	if got := objects["Deployment/shop-usher"].Spec.Template.Spec.Containers[0].Resources.Limits["memory"]; got != "4121Mi" {
		t.Errorf("a server has %s, not 2.6 × 1536 + 128 MiB", got)
	}
	if args := objects["Job/shop-usher-train"].Spec.Template.Spec.Containers[0].Args; !slices.Contains(args, "--memory=6144MiB") {
		t.Errorf("the budget is not three quarters of the limit: %v", args)
	}
}

func TestChartNarrowsTheAlertsToItsRelease(t *testing.T) {
	groups := render(t, optional+",monitoring.rules.disabled={UsherDataStale}")["PrometheusRule/shop-usher"].Spec.Groups
	output(t, tool(t, "promtool", "check", "rules", tempFile(t, must(yaml.Marshal(map[string][]ruleGroup{"groups": groups})))))
	if got, want := len(groups[0].Rules), len(alertRules())-1; got != want {
		t.Errorf("%d rules, want %d", got, want)
	}
	for _, r := range groups[0].Rules {
		scoped := strings.Count(r.Expr, `{namespace="web", job=~"shop-usher(-canary)?"`) +
			strings.Count(r.Expr, `{namespace="web", job_name=~"shop-usher-train-.*"`)
		if scoped == 0 || scoped != strings.Count(r.Expr, "{") {
			t.Errorf("%s reads other releases' series: %s", r.Alert, r.Expr)
		}
	}
}

func TestChartExplainsMistakes(t *testing.T) {
	for settings, want := range map[string]string{
		"image.tag=":                        "set image.tag",
		"store.url=":                        "exactly one of store.url",
		"store.existingClaim=mine":          "exactly one of store.url",
		"store.url=/mnt/store":              "store/url",
		"server.replica=3":                  "replica",
		"server.minReadySeconds=20":         "minReadySeconds",
		"server.largestSnapshot=1G":         "largestSnapshot",
		"tls.requireClientCertificate=true": "needs tls.existingSecret",
		"batch.snapshot=stable":             "must be a snapshot's id",
		"batch.snapshot=night-1":            "needs batch.outputClaim",
		"monitoring.rules.enabled=true,monitoring.rules.disabled={UsherDwn}": "no alert UsherDwn",
	} {
		if out, err := tool(t, "helm", helm("template", settings)...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v, %.300s; want %q", settings, err, out, want)
		}
	}
}
