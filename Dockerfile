# `make image` puts a static binary and this machine's CA roots in dist/image, and then builds this.
FROM scratch
COPY dist/image/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY dist/image/LICENSE dist/image/shoal /
USER 65532:65532
ENTRYPOINT ["/shoal"]
CMD ["controller"]
