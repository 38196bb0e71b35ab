      # Appended to default.yaml when Prometheus is given.
      balance:
        enabled:
          - ReduceHighLoadNode
