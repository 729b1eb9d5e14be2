package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// measureQueryLatencies sends one query after another to a pipeline that works through the backlog in source.
func (b *bench) measureQueryLatencies(k *broker, source string) (delays []time.Duration, err error) {
	sink, sinkErr := k.newTopic()
	address, addressErr := findFreeAddress()
	pipeline := kafkaPipeline(source, sink, evidenceProcessor(regression))
	pipeline.Input = fmt.Sprintf(`{broker: {inputs: [%s, {http_server: {address: %q, path: /query}}]}}`, pipeline.Input, address)
	cmd, commandErr := b.Command(pipeline)
	if err := errors.Join(sinkErr, addressErr, commandErr); err != nil {
		return nil, err
	}
	p, err := b.start(cmd, processTimeout, 0)
	if err != nil {
		return nil, err
	}
	defer p.stop()
	for sendQuery(address) != nil {
		if p.exited() {
			return nil, fmt.Errorf("no query was answered: %.500s", &p.stderr)
		}
		time.Sleep(25 * time.Millisecond)
	}
	for end := time.Now().Add(max(b.scaleDuration(2*time.Second), time.Second)); time.Now().Before(end); {
		begin := time.Now()
		if err := sendQuery(address); err != nil {
			return nil, err
		}
		delays = append(delays, time.Since(begin))
	}
	if k.countRecords(sink) >= k.countRecords(source) {
		return nil, errors.New("the backlog ended before the queries did")
	}
	return delays, nil
}

// sendQuery returns an error unless the response is a prediction.
func sendQuery(address string) error {
	response, err := http.Post("http://"+address+"/query", "application/json", strings.NewReader(`{"key":"device-1","x":0.5}`))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Contains(body, []byte(`"predicted"`)) {
		err = fmt.Errorf("the response to a query is %.200q", body)
	}
	return err
}

func findFreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
