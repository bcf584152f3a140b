# A placeholder: no registry has this image. On simulated nodes any name will do, because no container runs.
# On real nodes, name an image whose entrypoint is the program in test/framework/nodes/internal/server.
image: registry.example.com/shop:1

replicas:
  front: 2
  api: 2
  store: 1
