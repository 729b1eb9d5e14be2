package prometheus

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/push"
	"github.com/redpanda-data/benthos/v4/public/service"
)

const pushTimeout = 10 * time.Second

// pusher sends metrics to a Pushgateway, every push_interval if that is set, and when it is closed.
type pusher struct {
	stop, stopped chan struct{}
}

// startPusher returns nil if no push is configured.
func startPusher(conf *service.ParsedConfig, metrics prometheus.Gatherer, log *service.Logger) (*pusher, error) {
	if address, _ := conf.FieldString("push_url"); address == "" {
		return nil, nil
	}
	address, err1 := conf.FieldURL("push_url")
	job, err2 := conf.FieldString("push_job_name")
	username, err3 := conf.FieldString("push_basic_auth", "username")
	password, err4 := conf.FieldString("push_basic_auth", "password")
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	user := address.User
	address.User = nil // error messages include the URL
	if username != "" {
		user = url.UserPassword(username, password)
	}
	gateway := push.New(address.String(), job).Gatherer(metrics).Client(&http.Client{Timeout: pushTimeout})
	if user != nil {
		password, _ = user.Password()
		gateway.BasicAuth(user.Username(), password)
	}

	var ticks <-chan time.Time
	if interval, _ := conf.FieldString("push_interval"); interval != "" {
		period, err := conf.FieldDuration("push_interval")
		if err != nil {
			return nil, err
		}
		ticks = time.Tick(period)
	}
	p := &pusher{stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(p.stopped)
		for last := false; !last; {
			select {
			case <-ticks:
			case <-p.stop:
				last = true
			}
			if err := gateway.Push(); err != nil {
				log.Errorf("Failed to push metrics: %v", err)
			}
		}
	}()
	return p, nil
}

func (p *pusher) close() {
	close(p.stop)
	<-p.stopped
}
