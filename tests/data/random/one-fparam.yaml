model:
  '@class': Model
  '@variables':
    out_bias:
      '@class': np.ndarray
      '@is_variable': true
      '@version': 1
      dtype: float64
      value:
      - - - 0.0
    out_std:
      '@class': np.ndarray
      '@is_variable': true
      '@version': 1
      dtype: float64
      value:
      - - - 1.0
  '@version': 2
  atom_exclude_types: []
  descriptor:
    '@class': Descriptor
    '@variables':
      davg:
        '@class': np.ndarray
        '@is_variable': true
        '@version': 1
        dtype: float64
        value:
        - - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
          - - 0.0
            - 0.0
            - 0.0
            - 0.0
      dstd:
        '@class': np.ndarray
        '@is_variable': true
        '@version': 1
        dtype: float64
        value:
        - - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
          - - 1.0
            - 1.0
            - 1.0
            - 1.0
    '@version': 2
    activation_function: tanh
    axis_neuron: 1
    embeddings:
      '@class': NetworkCollection
      '@version': 1
      ndim: 1
      network_type: embedding_network
      networks:
      - '@class': EmbeddingNetwork
        '@version': 2
        activation_function: tanh
        bias: true
        in_dim: 1
        layers:
        - '@class': Layer
          '@variables':
            b:
              '@class': np.ndarray
              '@is_variable': true
              '@version': 1
              dtype: float64
              value:
              - 0.08577259170575513
              - 1.3495137588696997
            idt: null
            w:
              '@class': np.ndarray
              '@is_variable': true
              '@version': 1
              dtype: float64
              value:
              - - -1.5074003595005614
                - 0.2552320405647588
          '@version': 2
          activation_function: tanh
          bias: true
          precision: float64
          resnet: true
          trainable: true
          use_timestep: false
        neuron:
        - 2
        precision: float64
        resnet_dt: false
      ntypes: 1
    env_mat:
      protection: 0.0
      rcut: 3.0
      rcut_smth: 1.0
      use_exp_switch: false
    env_protection: 0.0
    exclude_types: []
    neuron:
    - 2
    precision: float64
    rcut: 3.0
    rcut_smth: 1.0
    resnet_dt: false
    sel:
    - 16
    set_davg_zero: false
    spin: null
    trainable: true
    type: se_e2_a
    type_map:
    - O
    type_one_side: true
  fitting:
    '@class': Fitting
    '@variables':
      aparam_avg: null
      aparam_inv_std: null
      bias_atom_e:
        '@class': np.ndarray
        '@is_variable': true
        '@version': 1
        dtype: float64
        value:
        - - 0.0
      case_embd: null
      fparam_avg:
        '@class': np.ndarray
        '@is_variable': true
        '@version': 1
        dtype: float64
        value:
        - 0.0
      fparam_inv_std:
        '@class': np.ndarray
        '@is_variable': true
        '@version': 1
        dtype: float64
        value:
        - 1.0
    '@version': 4
    activation_function: tanh
    atom_ener: null
    default_fparam: null
    dim_case_embd: 0
    dim_descrpt: 2
    dim_out: 1
    exclude_types: []
    layer_name: null
    mixed_types: false
    nets:
      '@class': NetworkCollection
      '@version': 1
      ndim: 1
      network_type: fitting_network
      networks:
      - '@class': FittingNetwork
        '@version': 1
        activation_function: tanh
        bias_out: true
        in_dim: 3
        layers:
        - '@class': Layer
          '@variables':
            b:
              '@class': np.ndarray
              '@is_variable': true
              '@version': 1
              dtype: float64
              value:
              - -0.3865316441843294
              - 1.807375794041107
              - -0.42898033696015964
            idt:
              '@class': np.ndarray
              '@is_variable': true
              '@version': 1
              dtype: float64
              value:
              - 0.09963175076553246
              - 0.10080917421513874
              - 0.10167193267714868
            w:
              '@class': np.ndarray
              '@is_variable': true
              '@version': 1
              dtype: float64
              value:
              - - 0.24623320184280775
                - -0.2384315510939067
                - -0.2103290136920747
              - - 0.37403566933543975
                - 0.21756309424798817
                - -0.05636707146405266
              - - 0.08841875456294722
                - 0.08799563891153615
                - -0.5492328095890623
          '@version': 2
          activation_function: tanh
          bias: true
          precision: float64
          resnet: true
          trainable: true
          use_timestep: true
        - '@class': Layer
          '@variables':
            b:
              '@class': np.ndarray
              '@is_variable': true
              '@version': 1
              dtype: float64
              value:
              - -1.5385983695225394
            idt: null
            w:
              '@class': np.ndarray
              '@is_variable': true
              '@version': 1
              dtype: float64
              value:
              - - -0.21845187289580628
              - - 0.6460376387368024
              - - 0.4672465868163968
          '@version': 2
          activation_function: none
          bias: true
          precision: float64
          resnet: false
          trainable: true
          use_timestep: false
        neuron:
        - 3
        out_dim: 1
        precision: float64
        resnet_dt: true
      ntypes: 1
    neuron:
    - 3
    ntypes: 1
    numb_aparam: 0
    numb_fparam: 1
    precision: float64
    rcond: null
    resnet_dt: true
    spin: null
    tot_ener_zero: false
    trainable:
    - true
    - true
    type: ener
    type_map:
    - O
    use_aparam_as_mask: false
    var_name: energy
  pair_exclude_types: []
  preset_out_bias: null
  rcond: null
  type: standard
  type_map:
  - O
model_def_script:
  descriptor:
    axis_neuron: 1
    neuron:
    - 2
    rcut: 3.0
    rcut_smth: 1.0
    sel:
    - 16
    type: se_e2_a
  fitting_net:
    neuron:
    - 3
    numb_fparam: 1
    type: ener
  type_map:
  - O
software: deepmd-kit
time: '2027-01-02 14:53:58.033681+00:00'
version: 3.2.0
