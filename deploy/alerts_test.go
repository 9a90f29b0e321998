package deploy_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type rule struct {
	Alert       string            `yaml:"alert"`
	Expr        string            `yaml:"expr"`
	Annotations map[string]string `yaml:"annotations"`
}

type ruleGroup struct {
	Name  string `yaml:"name"`
	Rules []rule `yaml:"rules"`
}

func alertRules() []rule {
	var file struct{ Groups []ruleGroup }
	must(0, yaml.Unmarshal(must(os.ReadFile(chart+"/files/alerts.yaml")), &file))
	return file.Groups[0].Rules
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	output(t, tool(t, "promtool", "test", "rules", "testdata/alerts.yaml"))
}

func TestEveryAlertHasACaseAndARunbookEntry(t *testing.T) {
	var cases struct {
		Tests []struct {
			Checks []struct {
				Alertname string
				Firing    []struct{} `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	must(0, yaml.Unmarshal(must(os.ReadFile("testdata/alerts.yaml")), &cases))
	var fired []string
	for _, test := range cases.Tests {
		for _, check := range test.Checks {
			if len(check.Firing) > 0 {
				fired = append(fired, check.Alertname)
			}
		}
	}
	runbook := string(must(os.ReadFile("../docs/runbook.md")))
	for _, r := range alertRules() {
		if !slices.Contains(fired, r.Alert) {
			t.Errorf("no case makes %s fire", r.Alert)
		}
		if !strings.Contains(runbook, "\n## "+r.Alert+"\n") || r.Annotations["runbook"] != "docs/runbook.md#"+strings.ToLower(r.Alert) {
			t.Errorf("%s does not link to an entry of the runbook", r.Alert)
		}
	}
}
