# See docs/deploy.md.
name: devloop

x-common: &common
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file:
    - path: .env # the model's key, and any other setting
      required: false
  volumes:
    - state:/var/lib/devloop
    - cache:/var/cache/devloop
  read_only: true
  tmpfs:
    - /tmp:exec,mode=1777 # jobs' files are laid out and run here
  cap_drop: [ALL] # bubblewrap needs none: it has its own in the user namespace that it makes

services:
  devloop:
    <<: *common
    restart: unless-stopped
    stop_grace_period: 90s
    ports:
      - 127.0.0.1:8420:8420 # the dashboard and the API; a proxy that ends TLS goes in front
    pids_limit: 4096
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined # Docker's filter refuses new namespaces, mount and pivot_root
      - apparmor=${APPARMOR_PROFILE:-unconfined} # Docker's profile refuses mount
      - systempaths=unconfined # the kernel mounts no new /proc while parts of the old one are masked

  # docker compose run --rm setup devloop.example.com --org acme
  setup:
    <<: *common
    profiles: [setup]
    entrypoint: [tini, --, devloop, setup]
    network_mode: host # its page listens on loopback only
    security_opt:
      - no-new-privileges:true

volumes:
  state:
  cache:
