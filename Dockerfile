FROM python:3.11-slim
RUN useradd --create-home --uid 10001 jurybox
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[parquet,sso,tracing]" && rm -r /source
USER jurybox
WORKDIR /home/jurybox
# The built-in models are downloaded here on first use.
RUN mkdir .cache
EXPOSE 8400
ENTRYPOINT ["jurybox"]
CMD ["serve", "--host", "0.0.0.0"]
