output:
  retry:
    output:
      http_client:
        url: http://127.0.0.1:8080/readings
