- name: binpack
  pluginConfig:
    - name: DefaultEvictor
      args:
        nodeFit: true
  plugins:
    balance:
      enabled: [Consolidate]
