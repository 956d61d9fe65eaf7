---
- name: Record what would be installed and configured
  ansible.builtin.copy:
    dest: "{{ playbook_dir }}/result.json"
    content: "{{ result | to_json }}"
    mode: "0600"
  vars:
    result:
      packages: "{{ magnum_pip_packages + magnum_capi_pip_packages + magnum_user_pip_packages }}"
      overrides: "{{ magnum_config_overrides }}"
