---
- name: Record the values that Helm would get
  ansible.builtin.copy:
    dest: "{{ playbook_dir }}/result.json"
    content: "{{ role_values | combine(magnum_helm_values, recursive=true) | to_json }}"
    mode: "0600"
  vars:
    role_values:
      images:
        tags: "{{ atmosphere_image_overrides }}"
      conf:
        magnum:
          DEFAULT:
            log_config_append: null
          drivers:
            verify_ca: false
      pod:
        mounts:
          magnum_conductor:
            magnum_conductor:
              volumeMounts:
                - {name: ca-certificates, mountPath: /etc/ssl/certs/ca-certificates.crt, readOnly: true}
              volumes:
                - {name: ca-certificates, hostPath: {path: "{{ defaults_ca_certificates_path }}"}}
