# Runs as root at each start of the notebook instance, after lines that set SOURCE, NAME, IDLE_MINUTES and REGION.
set -euo pipefail
aws s3 cp "$SOURCE" /tmp/qharbor.zip
rm -rf /opt/qharbor && unzip -q /tmp/qharbor.zip -d /opt/qharbor && chown -R ec2-user /opt/qharbor

# First, so that an instance whose set-up fails still stops.
stop="aws sagemaker stop-notebook-instance --region $REGION --notebook-instance-name $NAME"
systemd-run --unit qharbor-idle --on-active=5min --on-unit-active=5min --setenv=PATH="$PATH" \
  bash -c "python3 /opt/qharbor/idle.py $IDLE_MINUTES && $stop || true"

# SageMaker allows this script five minutes, so qharbor installs in the background.
sudo -u ec2-user -i <<'USER'
cd "$(mktemp -d)"
curl -sSfO https://d3ded4lzb1lnme.cloudfront.net/notebook/braket-notebook-lcc.zip
unzip -q braket-notebook-lcc.zip && ./install.sh </dev/null
mkdir -p ~/SageMaker/qharbor && cp -n /opt/qharbor/notebooks/*.ipynb ~/SageMaker/qharbor/
nohup bash -ec '
  env=~/SageMaker/.qharbor
  [ -x $env/bin/python ] || conda create -qy -p $env python=3.12
  $env/bin/pip install -q --no-cache-dir /opt/qharbor ipykernel
  $env/bin/python -m ipykernel install --user --name qharbor
  echo "The qharbor kernel is ready."
' </dev/null >~/SageMaker/qharbor/install.log 2>&1 &
USER
