package eval

import (
	"fmt"
	"path/filepath"

	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// Account sums up a run, over all the times that it was resumed.
type Account struct {
	Answered int `json:"answered"` // samples that need not be asked again, whether or not they can be read
	Failed   int `json:"failed"`
	Usage
	Cost     *float64 `json:"cost_usd,omitempty"`
	Executes bool     `json:"executes_code"`

	protocol Protocol
}

// ReadAccount sums up the run in a folder.
func ReadAccount(dir string) (Account, error) {
	var settings Settings
	if err := suite.ReadJSON(filepath.Join(dir, score.SettingsFile), &settings); err != nil {
		return Account{}, err
	}
	account := Account{Executes: settings.Executes, protocol: settings.Protocol}
	err := readTranscripts(dir, func(t *transcript) {
		if t.Done {
			account.Answered++
		} else if t.Failed != "" {
			account.Failed++
		}
		for _, message := range t.Messages {
			account.Usage = account.plus(message.Usage)
		}
	})
	if settings.Price != nil {
		account.Cost = new(settings.Price.Cost(account.Usage))
	}
	return account, err
}

func (a Account) String() string {
	text := fmt.Sprintf("%d answered, %d failed", a.Answered, a.Failed)
	if a.Requests > 0 {
		text += fmt.Sprintf("; %d requests, %d tokens in (%d cached), %d out (%d reasoning)",
			a.Requests, a.Input, a.Cached, a.Output, a.Reasoning)
	}
	if a.Cost != nil {
		text += fmt.Sprintf("; $%.4f", *a.Cost)
	}
	if a.Executes {
		text += "; the agent could execute code"
	}
	return text
}
