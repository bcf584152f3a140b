# The image of `make image`, for those who build with a container engine. Run `make image` first: it fills dist/image.
FROM scratch
COPY dist/image/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY dist/image/LICENSE dist/image/shoal /
USER 65532:65532
ENTRYPOINT ["/shoal"]
CMD ["controller"]
