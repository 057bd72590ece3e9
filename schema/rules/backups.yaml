/backups:
  <<: *section
  description: The backups that the control planes take by themselves.
  properties:
    schedule:
      description: When, in systemd's calendar form and each host's time zone; false switches the timer off.
      type: [string, boolean]
      pattern: '^[A-Za-z0-9*][A-Za-z0-9 *,./:~_+-]*$'
      patternErrorMessage: 'a time in systemd''s calendar form, such as daily or *-*-* 00,12:00, or false'
      maxLength: 200
      default: '*-*-* 00,12:00'
    keep: {description: How many of the timer's backups each control plane keeps. As many again are kept from upgrades and rotations., type: integer, minimum: 1, maximum: 10000, default: 5}
    encrypt_to:
      description: Public keys of age. Backups that leave the control planes are encrypted to them all.
      type: array
      items: {type: string}
    s3:
      <<: *closed
      description: A bucket that gets an encrypted copy of each backup. It needs encrypt_to.
      required: [endpoint, bucket, access_key, secret_key]
      properties:
        endpoint: {<<: *url, description: 'The server, without the bucket''s name, such as https://s3.eu-west-1.amazonaws.com.'}
        region: {description: The region that requests are signed for., type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9_-]*$', patternErrorMessage: a region such as eu-west-1, default: us-east-1}
        bucket: {description: The bucket's name. It must exist., type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]*$', patternErrorMessage: 'a bucket''s name, with no slash'}
        prefix: {description: The folder in the bucket., type: string, pattern: '^/?([A-Za-z0-9_][A-Za-z0-9_.-]*(/|$))*$', patternErrorMessage: 'a path of letters, digits, dots, dashes and underscores'}
        access_key: {<<: *text, description: The ID of the access key., writeOnly: true}
        secret_key: {<<: *text, description: 'Its secret, best given as a template that reads the environment.', writeOnly: true}
