openapi: 3.1.0
info:
  title: mr2ct
  description: 'Upload an MR series, poll its job, and download the synthetic CT with its verdict.

    Send the key as `Authorization: Bearer KEY`. Errors are RFC 9457 problem JSON. Not a certified medical device.'
  version: 0.2.0
paths:
  /v1/jobs:
    post:
      tags:
      - jobs
      summary: Submit Job
      description: 'Upload one MR series: a ZIP or one file as the body, or any number of files as multipart.


        The answer comes once the upload and the job are on disk.'
      operationId: submit_job
      security:
      - key: []
      parameters:
      - name: model
        in: query
        required: true
        schema:
          type: string
          maxLength: 100
          description: A name from /v1/models
          examples:
          - brain-t1
          title: Model
        description: A name from /v1/models
      - name: series
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 600
            pattern: ^[\w.-]*(, ?[\w.-]+)*$
          - type: 'null'
          description: An ID from `mr2ct inspect`, a series number or a UID. For several channels, put commas between.
          title: Series
        description: An ID from `mr2ct inspect`, a series number or a UID. For several channels, put commas between.
      - name: reuse
        in: query
        required: false
        schema:
          type: boolean
          description: If this MR was submitted so before and is still stored, give that job
          default: false
          title: Reuse
        description: If this MR was submitted so before and is still stored, give that job
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key gives the first answer
          title: Idempotency-Key
        description: Repeating a request with the same key gives the first answer
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '400':
          description: The request cannot be parsed
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '408':
          description: The upload stalled
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '413':
          description: Past a limit of size
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '429':
          description: 'The queue is full or the key submits too fast: see Retry-After'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '507':
          description: The server's storage is full
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
      requestBody:
        required: true
        content:
          application/zip:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              properties:
                files:
                  type: array
                  items:
                    type: string
                    format: binary
                  description: The MR; any field name will do
                reference:
                  type: array
                  items:
                    type: string
                    format: binary
                  description: A real CT to compare with
    get:
      tags:
      - jobs
      summary: List Jobs
      description: Jobs, newest first.
      operationId: list_jobs
      security:
      - key: []
      parameters:
      - name: attention
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - any
            - approval
            - withheld
            - refused
            - stuck
            - recall
            - cbct
            - passed-over
            type: string
          - type: 'null'
          description: Why the job needs a person
          title: Attention
        description: Why the job needs a person
      - name: state
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/State'
          - type: 'null'
          title: State
      - name: series_uid
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[ -~]*$
          - type: 'null'
          description: The synthetic CT's
          title: Series Uid
        description: The synthetic CT's
      - name: study_uid
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[ -~]*$
          - type: 'null'
          title: Study Uid
      - name: batch_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[ -~]*$
          - type: 'null'
          title: Batch Id
      - name: include_skipped
        in: query
        required: false
        schema:
          type: boolean
          description: Also list series that were passed over, as `attention`, `state` and `patient` do anyway
          default: false
          title: Include Skipped
        description: Also list series that were passed over, as `attention`, `state` and `patient` do anyway
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 50
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            maximum: 2147483647
            minimum: 0
          - type: 'null'
          description: '`next_cursor` of the page before'
          title: Cursor
        description: '`next_cursor` of the page before'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPage'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/search:
    post:
      tags:
      - jobs
      summary: Search Jobs
      description: The same list, also by patient. The filters are in the body, so that no URL or proxy's log holds a name.
      operationId: search_jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JobSearch'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPage'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
        '400':
          description: The request cannot be parsed
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
        '413':
          description: Past a limit of size
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
      security:
      - key: []
  /v1/jobs/{id}:
    get:
      tags:
      - jobs
      summary: Get Job
      description: The job now, or with `wait` as soon as it has finished.
      operationId: get_job
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          minimum: 0
          description: Seconds to wait for the end; over 300 counts as that
          default: 0
          title: Wait
        description: Seconds to wait for the end; over 300 counts as that
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
    delete:
      tags:
      - decisions
      summary: Erase Job
      description: Cancel the job if it has not finished, and erase its images. The QA figures, hashes and audit record stay.
      operationId: erase_job
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/approve:
    post:
      tags:
      - decisions
      summary: Approve Job
      description: Release a CT that was withheld, awaits review or is on hold. It can be downloaded as soon as this answers.
      operationId: approve_job
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Approval'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '400':
          description: The request cannot be parsed
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '413':
          description: Past a limit of size
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/reject:
    post:
      tags:
      - decisions
      summary: Reject Job
      description: Withhold a CT for good, whatever its verdict. From then on it gets 409, and no route sends any more of
        it.
      operationId: reject_job
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rejection'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '400':
          description: The request cannot be parsed
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '413':
          description: Past a limit of size
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/dismiss:
    post:
      tags:
      - decisions
      summary: Dismiss Job
      description: Take a refusal, a series that was passed over, a recall or a cone-beam alert off the worklist.
      operationId: dismiss_job
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/series:
    get:
      tags:
      - decisions
      summary: List Series
      description: The series of a job that was refused for holding several.
      operationId: list_series
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SeriesChoices'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
    post:
      tags:
      - decisions
      summary: Convert Series
      description: Make a new job of one of those series, without uploading again. A repeat gives the same new job.
      operationId: convert_series
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ChosenSeries'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '400':
          description: The request cannot be parsed
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '413':
          description: Past a limit of size
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '429':
          description: 'The queue is full or the key submits too fast: see Retry-After'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '507':
          description: The server's storage is full
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/ct.zip:
    get:
      tags:
      - results
      summary: Download Ct
      description: The CT's DICOM slices, or ct.nii.gz for NIfTI input. Its SHA-256 is the job's `ct_sha256`.
      operationId: download_ct
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: The file
          content:
            application/zip: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/rtstruct.dcm:
    get:
      tags:
      - results
      summary: Download Structures
      description: The body outline and the other structures, on the CT's slices. Withheld with the CT.
      operationId: download_structures
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: The file
          content:
            application/dicom: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/checks.dcm:
    get:
      tags:
      - results
      summary: Download Checks
      description: The verdict, the approvals and the checks as a DICOM Structured Report. Withheld with the CT.
      operationId: download_checks
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: The file
          content:
            application/dicom: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/report.dcm:
    get:
      tags:
      - results
      summary: Download First Page
      description: The report's first page as a DICOM Secondary Capture. Withheld with the CT.
      operationId: download_first_page
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: The file
          content:
            application/dicom: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/uncertainty.nii.gz:
    get:
      tags:
      - results
      summary: Download Uncertainty
      description: The map of the model's disagreement with itself.
      operationId: download_uncertainty
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: The file
          content:
            application/gzip: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/{mask}.nii.gz:
    get:
      tags:
      - results
      summary: Download Mask
      description: 'For NIfTI input: the outline as `body`, or another structure such as `signal-void`. Withheld with the
        CT.'
      operationId: download_mask
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: mask
        in: path
        required: true
        schema:
          type: string
          maxLength: 40
          pattern: ^[a-z-]+$
          examples:
          - body
          title: Mask
      responses:
        '200':
          description: The file
          content:
            application/gzip: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/qa.json:
    get:
      tags:
      - results
      summary: Download Qa
      description: The checks, the verdict and the provenance. Given for a withheld CT too, and kept after erasure.
      operationId: download_qa
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: The file
          content:
            application/json: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/report.html:
    get:
      tags:
      - results
      summary: Download Report
      description: 'The report. It is drawn just after the job ends, and this request waits for that.


        While the CT is withheld, a submitter gets it without pictures.'
      operationId: download_report
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: The file
          content:
            text/html: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/cbct:
    post:
      tags:
      - cone-beam CT
      summary: Submit Cbct
      description: Upload a cone-beam CT, for a worker to compare with the job's CT. The same upload again gives the same
        check.
      operationId: submit_cbct
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: series
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 600
            pattern: ^[\w.-]*(, ?[\w.-]+)*$
          - type: 'null'
          description: An ID from `mr2ct inspect`, a series number or a UID. For several channels, put commas between.
          title: Series
        description: An ID from `mr2ct inspect`, a series number or a UID. For several channels, put commas between.
      - name: wait
        in: query
        required: false
        schema:
          type: number
          minimum: 0
          description: Seconds to wait for the end; over 300 counts as that
          default: 0
          title: Wait
        description: Seconds to wait for the end; over 300 counts as that
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConeBeamView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '400':
          description: The request cannot be parsed
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '408':
          description: The upload stalled
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '413':
          description: Past a limit of size
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '429':
          description: 'The queue is full or the key submits too fast: see Retry-After'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '507':
          description: The server's storage is full
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
      requestBody:
        required: true
        content:
          application/zip:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              properties:
                files:
                  type: array
                  items:
                    type: string
                    format: binary
                  description: The cone-beam CT; any field name will do
    get:
      tags:
      - cone-beam CT
      summary: List Cbct Checks
      description: The job's cone-beam checks, newest first.
      operationId: list_cbct_checks
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConeBeamList'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/cbct/{check_id}:
    get:
      tags:
      - cone-beam CT
      summary: Get Cbct Check
      description: The check now, or with `wait` as soon as it has finished.
      operationId: get_cbct_check
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: check_id
        in: path
        required: true
        schema:
          type: string
          title: Check Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          minimum: 0
          description: Seconds to wait for the end; over 300 counts as that
          default: 0
          title: Wait
        description: Seconds to wait for the end; over 300 counts as that
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConeBeamView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/cbct/{check_id}/cbct.json:
    get:
      tags:
      - cone-beam CT
      summary: Download Cbct Figures
      description: The couch shift, the figures and each check's level.
      operationId: download_cbct_figures
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: check_id
        in: path
        required: true
        schema:
          type: string
          title: Check Id
      responses:
        '200':
          description: The file
          content:
            application/json: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/jobs/{id}/cbct/{check_id}/report.html:
    get:
      tags:
      - cone-beam CT
      summary: Download Cbct Report
      description: The report. If the CT has been withheld since, a submitter gets it without pictures.
      operationId: download_cbct_report
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: check_id
        in: path
        required: true
        schema:
          type: string
          title: Check Id
      responses:
        '200':
          description: The file
          content:
            text/html: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/batches:
    post:
      tags:
      - batches
      summary: Create Batch
      description: Upload an export of many series. Each that fits the model becomes a job; the others are listed as skipped.
      operationId: create_batch
      security:
      - key: []
      parameters:
      - name: model
        in: query
        required: true
        schema:
          type: string
          maxLength: 100
          description: A name from /v1/models
          examples:
          - brain-t1
          title: Model
        description: A name from /v1/models
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key gives the first answer
          title: Idempotency-Key
        description: Repeating a request with the same key gives the first answer
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '400':
          description: The request cannot be parsed
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '408':
          description: The upload stalled
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '413':
          description: Past a limit of size
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '429':
          description: 'The queue is full or the key submits too fast: see Retry-After'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '507':
          description: The server's storage is full
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
      requestBody:
        required: true
        content:
          application/zip:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              properties:
                files:
                  type: array
                  items:
                    type: string
                    format: binary
                  description: The export; any field name will do
  /v1/batches/{id}:
    get:
      tags:
      - batches
      summary: Get Batch
      description: The batch now, or with `wait` as soon as all of its jobs have finished.
      operationId: get_batch
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          minimum: 0
          description: Seconds to wait for the end; over 300 counts as that
          default: 0
          title: Wait
        description: Seconds to wait for the end; over 300 counts as that
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchView'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /dicom-web/{name}/studies:
    post:
      tags:
      - DICOMweb
      summary: Store Instances
      description: STOW-RS. A series may come in several requests, so it becomes a job once it has been quiet for a while.
      operationId: store_instances
      security:
      - key: []
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          maxLength: 100
          description: A model, or a route's AE title
          examples:
          - brain-t1
          title: Name
        description: A model, or a route's AE title
      - name: complete
        in: query
        required: false
        schema:
          type: boolean
          description: Each series is whole, so its job is made now and named in `Location` and `Link`, unless it waits for
            another channel
          default: false
          title: Complete
        description: Each series is whole, so its job is made now and named in `Location` and `Link`, unless it waits for
          another channel
      responses:
        '200':
          description: Every instance is on disk
          content:
            application/dicom+json: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '202':
          description: Some instances were refused
          content:
            application/dicom+json: {}
        '409':
          description: Every instance was refused
          content:
            application/dicom+json: {}
        '400':
          description: The request cannot be parsed
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '408':
          description: The upload stalled
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '413':
          description: Past a limit of size
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '415':
          description: The body is of another media type
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '429':
          description: 'The queue is full or the key submits too fast: see Retry-After'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '507':
          description: The server's storage is full
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
      requestBody:
        content:
          multipart/related:
            schema:
              type: string
              format: binary
  /dicom-web/{name}/studies/{study}:
    post:
      tags:
      - DICOMweb
      summary: Store Study Instances
      description: STOW-RS, refusing instances of any other study.
      operationId: store_study_instances
      security:
      - key: []
      parameters:
      - name: study
        in: path
        required: true
        schema:
          type: string
          maxLength: 64
          pattern: ^[0-9.]+$
          title: Study
      - name: name
        in: path
        required: true
        schema:
          type: string
          maxLength: 100
          description: A model, or a route's AE title
          examples:
          - brain-t1
          title: Name
        description: A model, or a route's AE title
      - name: complete
        in: query
        required: false
        schema:
          type: boolean
          description: Each series is whole, so its job is made now and named in `Location` and `Link`, unless it waits for
            another channel
          default: false
          title: Complete
        description: Each series is whole, so its job is made now and named in `Location` and `Link`, unless it waits for
          another channel
      responses:
        '200':
          description: Every instance is on disk
          content:
            application/dicom+json: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '202':
          description: Some instances were refused
          content:
            application/dicom+json: {}
        '409':
          description: Every instance was refused
          content:
            application/dicom+json: {}
        '400':
          description: The request cannot be parsed
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '408':
          description: The upload stalled
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '413':
          description: Past a limit of size
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '415':
          description: The body is of another media type
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '429':
          description: 'The queue is full or the key submits too fast: see Retry-After'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '507':
          description: The server's storage is full
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
      requestBody:
        content:
          multipart/related:
            schema:
              type: string
              format: binary
    get:
      tags:
      - DICOMweb
      summary: Retrieve Study
      description: 'WADO-RS: each of the study''s synthetic CTs that passed or was approved, with its outline. Never the MR.'
      operationId: retrieve_study
      security:
      - key: []
      parameters:
      - name: study
        in: path
        required: true
        schema:
          type: string
          maxLength: 64
          pattern: ^[0-9.]+$
          title: Study
      - name: name
        in: path
        required: true
        schema:
          type: string
          maxLength: 100
          description: A model, or a route's AE title
          examples:
          - brain-t1
          title: Name
        description: A model, or a route's AE title
      - name: accept
        in: header
        required: false
        schema:
          type: string
          default: ''
          title: Accept
      responses:
        '200':
          description: The instances
          content:
            multipart/related: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '406':
          description: The answer cannot be given in a form that `Accept` allows
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /dicom-web/{name}/studies/{study}/series/{series}:
    get:
      tags:
      - DICOMweb
      summary: Retrieve Series
      description: 'WADO-RS: one synthetic CT, or one outline.'
      operationId: retrieve_series
      security:
      - key: []
      parameters:
      - name: series
        in: path
        required: true
        schema:
          type: string
          maxLength: 64
          pattern: ^[0-9.]+$
          title: Series
      - name: study
        in: path
        required: true
        schema:
          type: string
          maxLength: 64
          pattern: ^[0-9.]+$
          title: Study
      - name: name
        in: path
        required: true
        schema:
          type: string
          maxLength: 100
          description: A model, or a route's AE title
          examples:
          - brain-t1
          title: Name
        description: A model, or a route's AE title
      - name: accept
        in: header
        required: false
        schema:
          type: string
          default: ''
          title: Accept
      responses:
        '200':
          description: The instances
          content:
            multipart/related: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '406':
          description: The answer cannot be given in a form that `Accept` allows
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /dicom-web/{name}/studies/{study}/series/{series}/instances/{instance}:
    get:
      tags:
      - DICOMweb
      summary: Retrieve Instance
      description: 'WADO-RS: one slice, or one outline.'
      operationId: retrieve_instance
      security:
      - key: []
      parameters:
      - name: series
        in: path
        required: true
        schema:
          type: string
          maxLength: 64
          pattern: ^[0-9.]+$
          title: Series
      - name: instance
        in: path
        required: true
        schema:
          type: string
          maxLength: 64
          pattern: ^[0-9.]+$
          title: Instance
      - name: study
        in: path
        required: true
        schema:
          type: string
          maxLength: 64
          pattern: ^[0-9.]+$
          title: Study
      - name: name
        in: path
        required: true
        schema:
          type: string
          maxLength: 100
          description: A model, or a route's AE title
          examples:
          - brain-t1
          title: Name
        description: A model, or a route's AE title
      - name: accept
        in: header
        required: false
        schema:
          type: string
          default: ''
          title: Accept
      responses:
        '200':
          description: The instances
          content:
            multipart/related: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '406':
          description: The answer cannot be given in a form that `Accept` allows
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/audit:
    get:
      tags:
      - audit
      summary: List Audit Entries
      description: Who submitted, decided (what, and why), sent, downloaded or erased, newest first. Needs an approver's key.
      operationId: list_audit_entries
      security:
      - key: []
      parameters:
      - name: job_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[ -~]*$
          - type: 'null'
          title: Job Id
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            maximum: 2147483647
            minimum: 0
          - type: 'null'
          description: '`next_cursor` of the page before'
          title: Cursor
        description: '`next_cursor` of the page before'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditPage'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/me:
    get:
      tags:
      - review
      summary: Whose Key
      description: The name and role of the key.
      operationId: whose_key
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Caller'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
      security:
      - key: []
  /v1/jobs/{id}/preview:
    get:
      tags:
      - review
      summary: Download Preview
      description: What the review page draws, in a form that may change. Of a withheld CT, only an approver gets it.
      operationId: download_preview
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: The volume
          content:
            application/octet-stream: {}
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '403':
          description: The key's role does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '404':
          description: No such job, batch or check
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '409':
          description: The job's state, or an earlier use of the idempotency key, does not allow this
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '422':
          description: A parameter or the input is refused
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                description: An error. `detail` names the cause and the way out.
                properties:
                  type:
                    default: about:blank
                    title: Type
                    type: string
                  title:
                    title: Title
                    type: string
                  status:
                    title: Status
                    type: integer
                  detail:
                    title: Detail
                    type: string
                required:
                - title
                - status
                - detail
                title: Problem
                type: object
  /v1/models:
    get:
      tags:
      - status
      summary: List Models
      description: The shipped models, and the site's own from MR2CT_MODELS_DIR.
      operationId: list_models
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Catalogue'
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
      security:
      - key: []
  /healthz:
    get:
      tags:
      - status
      summary: Liveness
      description: The gateway answers.
      operationId: liveness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
  /readyz:
    get:
      tags:
      - status
      summary: Readiness
      description: 'A job submitted now would run: the database and the broker answer, a worker is alive, and storage has
        room.'
      operationId: readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
  /metrics:
    get:
      tags:
      - status
      summary: Metrics
      description: Metrics in Prometheus's text format.
      operationId: metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain:
              schema:
                type: string
        '401':
          description: The key is missing or wrong
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
        '503':
          description: 'A part of the service cannot be reached: try again'
          content:
            application/problem+json:
              schema:
                properties:
                  type:
                    type: string
                    title: Type
                    default: about:blank
                  title:
                    type: string
                    title: Title
                  status:
                    type: integer
                    title: Status
                  detail:
                    type: string
                    title: Detail
                type: object
                required:
                - title
                - status
                - detail
                title: Problem
                description: An error. `detail` names the cause and the way out.
      security:
      - key: []
components:
  schemas:
    Accuracy:
      properties:
        data:
          type: string
          title: Data
        patients:
          type: integer
          exclusiveMinimum: 0.0
          title: Patients
        mae_hu:
          type: number
          title: Mae Hu
        tissues:
          additionalProperties:
            $ref: '#/components/schemas/TissueAccuracy'
          type: object
          title: Tissues
          default: {}
      additionalProperties: false
      type: object
      required:
      - data
      - patients
      - mae_hu
      title: Accuracy
      description: The error on real pairs that were not trained on.
    Approval:
      properties:
        checks:
          items:
            type: string
            pattern: ^[a-z-]{1,40}$
          type: array
          maxItems: 50
          title: Checks
          description: The checks to accept. Every check that failed must be named.
          default: []
        reason:
          type: string
          maxLength: 2000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Reason
      type: object
      required:
      - reason
      title: Approval
      description: Why a CT may be used all the same.
    Attention:
      type: string
      enum:
      - approval
      - withheld
      - refused
      - stuck
      - recall
      - cbct
      - passed-over
      title: Attention
      description: 'Why a job needs a person.


        `recall`: a destination holds files of a CT that has been withdrawn. `cbct`: a cone-beam check did not pass.'
    AuditPage:
      properties:
        entries:
          items:
            $ref: '#/components/schemas/AuditView'
          type: array
          title: Entries
        next_cursor:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - entries
      - next_cursor
      title: AuditPage
      description: Entries, newest first.
    AuditView:
      properties:
        at:
          type: string
          format: date-time
          title: At
        actor:
          type: string
          title: Actor
        action:
          type: string
          title: Action
        job_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Job Id
        detail:
          additionalProperties: true
          type: object
          title: Detail
      type: object
      required:
      - at
      - actor
      - action
      - job_id
      - detail
      title: AuditView
      description: One entry of the audit record.
    BatchView:
      properties:
        id:
          type: string
          title: Id
        model:
          type: string
          title: Model
        finished:
          type: boolean
          title: Finished
        total:
          type: integer
          title: Total
        counts:
          additionalProperties:
            type: integer
          propertyNames:
            $ref: '#/components/schemas/State'
          type: object
          title: Counts
        jobs:
          items:
            $ref: '#/components/schemas/JobView'
          type: array
          title: Jobs
        skipped:
          items:
            $ref: '#/components/schemas/SkippedSeries'
          type: array
          title: Skipped
        submitted_by:
          type: string
          title: Submitted By
        created_at:
          type: string
          format: date-time
          title: Created At
      type: object
      required:
      - id
      - model
      - finished
      - total
      - counts
      - jobs
      - skipped
      - submitted_by
      - created_at
      title: BatchView
      description: One upload of many series.
    Caller:
      properties:
        name:
          type: string
          title: Name
        role:
          $ref: '#/components/schemas/Role'
      type: object
      required:
      - name
      - role
      title: Caller
      description: Whose key a request came with.
    Catalogue:
      properties:
        models:
          items:
            $ref: '#/components/schemas/ModelView'
          type: array
          title: Models
      type: object
      required:
      - models
      title: Catalogue
      description: The models that a job can name.
    ChosenSeries:
      properties:
        series:
          type: string
          maxLength: 600
          pattern: ^[ -~]*$
          title: Series
      type: object
      required:
      - series
      title: ChosenSeries
      description: The series to convert.
    ConeBeamList:
      properties:
        checks:
          items:
            $ref: '#/components/schemas/ConeBeamView'
          type: array
          title: Checks
      type: object
      required:
      - checks
      title: ConeBeamList
      description: A job's cone-beam checks, newest first.
    ConeBeamView:
      properties:
        id:
          type: string
          title: Id
        job_id:
          type: string
          title: Job Id
        state:
          $ref: '#/components/schemas/State'
          description: '`succeeded` if there is a verdict, and `rejected` if the upload was refused'
        verdict:
          anyOf:
          - type: string
            enum:
            - pass
            - review
            - fail
          - type: 'null'
          title: Verdict
        reasons:
          anyOf:
          - type: string
          - type: 'null'
          title: Reasons
          description: 'One line for each check that did not pass: its name, a colon, and why'
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        series:
          anyOf:
          - type: string
          - type: 'null'
          title: Series
        input_sha256:
          type: string
          title: Input Sha256
        attempts:
          type: integer
          title: Attempts
        submitted_by:
          type: string
          title: Submitted By
        created_at:
          type: string
          format: date-time
          title: Created At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - id
      - job_id
      - state
      - verdict
      - reasons
      - error
      - series
      - input_sha256
      - attempts
      - submitted_by
      - created_at
      - finished_at
      title: ConeBeamView
      description: One comparison of a job's CT with a cone-beam CT.
    Health:
      properties:
        status:
          type: string
          const: ok
          title: Status
      type: object
      required:
      - status
      title: Health
      description: The answer of a health check that passes.
    JobPage:
      properties:
        jobs:
          items:
            $ref: '#/components/schemas/JobView'
          type: array
          title: Jobs
        next_cursor:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next Cursor
        attention_counts:
          additionalProperties:
            type: integer
          propertyNames:
            $ref: '#/components/schemas/Attention'
          type: object
          title: Attention Counts
          description: How many of all jobs need a person, for each reason
      type: object
      required:
      - jobs
      - next_cursor
      - attention_counts
      title: JobPage
      description: Jobs, newest first.
    JobSearch:
      properties:
        attention:
          anyOf:
          - type: string
            enum:
            - any
            - approval
            - withheld
            - refused
            - stuck
            - recall
            - cbct
            - passed-over
          - type: 'null'
          title: Attention
          description: Why the job needs a person
        state:
          anyOf:
          - $ref: '#/components/schemas/State'
          - type: 'null'
        series_uid:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[ -~]*$
          - type: 'null'
          title: Series Uid
          description: The synthetic CT's
        study_uid:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[ -~]*$
          - type: 'null'
          title: Study Uid
        batch_id:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[ -~]*$
          - type: 'null'
          title: Batch Id
        include_skipped:
          type: boolean
          title: Include Skipped
          description: Also list series that were passed over, as `attention`, `state` and `patient` do anyway
          default: false
        limit:
          type: integer
          maximum: 1000.0
          minimum: 1.0
          title: Limit
          default: 50
        cursor:
          anyOf:
          - type: integer
            maximum: 2147483647.0
            minimum: 0.0
          - type: 'null'
          title: Cursor
          description: '`next_cursor` of the page before'
        patient:
          type: string
          maxLength: 200
          title: Patient
          description: Parts of the name or ID, in any order, case and accents
          default: ''
      additionalProperties: false
      type: object
      title: JobSearch
      description: The same filters, and the patient.
    JobView:
      properties:
        id:
          type: string
          title: Id
        state:
          $ref: '#/components/schemas/State'
        progress:
          type: integer
          maximum: 100.0
          minimum: 0.0
          title: Progress
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        verdict:
          anyOf:
          - type: string
            enum:
            - pass
            - review
            - fail
          - type: 'null'
          title: Verdict
        reasons:
          anyOf:
          - type: string
          - type: 'null'
          title: Reasons
          description: 'One line for each check that did not pass: its name, a colon, and why'
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
          description: Why the job was rejected, failed or skipped
        cleared:
          type: boolean
          title: Cleared
          description: The CT passed or was approved, so it may go to a planning system
        attention:
          anyOf:
          - $ref: '#/components/schemas/Attention'
          - type: 'null'
          description: Why the job needs a person, if it does
        hold:
          anyOf:
          - type: string
          - type: 'null'
          title: Hold
          description: Why the CT waits for a person's approval, whatever its verdict
        model:
          type: string
          title: Model
        series:
          anyOf:
          - type: string
          - type: 'null'
          title: Series
        series_choices:
          type: integer
          title: Series Choices
          description: How many series `GET /v1/jobs/{id}/series` offers
          default: 0
        batch_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Batch Id
        patient_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Patient Id
        patient_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Patient Name
        series_description:
          anyOf:
          - type: string
          - type: 'null'
          title: Series Description
          description: 'Which MR this is: its ID, description, type and size'
        study_uid:
          anyOf:
          - type: string
          - type: 'null'
          title: Study Uid
        series_uid:
          anyOf:
          - type: string
          - type: 'null'
          title: Series Uid
          description: The synthetic CT's SeriesInstanceUID
        input_sha256:
          type: string
          title: Input Sha256
        model_sha256:
          anyOf:
          - type: string
          - type: 'null'
          title: Model Sha256
        ct_sha256:
          anyOf:
          - type: string
          - type: 'null'
          title: Ct Sha256
          description: Of ct.zip
        attempts:
          type: integer
          title: Attempts
        submitted_by:
          type: string
          title: Submitted By
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        approved_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Approved By
        approved_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Approved At
        approval_reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Approval Reason
        accepted_checks:
          anyOf:
          - type: string
          - type: 'null'
          title: Accepted Checks
          description: The checks that the approver accepted, separated by commas
        rejected_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Rejected By
        rejected_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Rejected At
        rejection_reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Rejection Reason
        dismissed_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Dismissed By
        dismissed_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Dismissed At
        erased_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Erased By
        erased_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Erased At
        superseded_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Superseded By
          description: The job that took its place when the series arrived again, changed or with more slices
        route:
          anyOf:
          - type: string
          - type: 'null'
          title: Route
          description: The called AE title, if the series came by a route
        delivery:
          anyOf:
          - type: string
            enum:
            - held
            - sending
            - retrying
            - sent
            - cancelled
          - type: 'null'
          title: Delivery
          description: Whether the route has sent the CT on. It is `held` until the job is `cleared`.
        delivery_error:
          anyOf:
          - type: string
          - type: 'null'
          title: Delivery Error
        delivery_attempts:
          type: integer
          title: Delivery Attempts
        delivered_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Delivered At
        destinations_hold:
          anyOf:
          - type: string
          - type: 'null'
          title: Destinations Hold
          description: How many files each destination has been sent
        cbct_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Cbct At
          description: When its latest cone-beam CT was submitted
        cbct_verdict:
          anyOf:
          - type: string
            enum:
            - pass
            - review
            - fail
          - type: 'null'
          title: Cbct Verdict
          description: That of the latest cone-beam check to give one
        notice:
          anyOf:
          - type: string
          - type: 'null'
          title: Notice
          description: 'Only in the answer to a decision: that another one was earlier'
      type: object
      required:
      - id
      - state
      - progress
      - stage
      - verdict
      - reasons
      - error
      - cleared
      - attention
      - hold
      - model
      - series
      - series_choices
      - batch_id
      - patient_id
      - patient_name
      - series_description
      - study_uid
      - series_uid
      - input_sha256
      - model_sha256
      - ct_sha256
      - attempts
      - submitted_by
      - created_at
      - started_at
      - finished_at
      - approved_by
      - approved_at
      - approval_reason
      - accepted_checks
      - rejected_by
      - rejected_at
      - rejection_reason
      - dismissed_by
      - dismissed_at
      - erased_by
      - erased_at
      - superseded_by
      - route
      - delivery
      - delivery_error
      - delivery_attempts
      - delivered_at
      - destinations_hold
      - cbct_at
      - cbct_verdict
      - notice
      title: JobView
      description: One conversion, and what was decided about it.
    ModelView:
      properties:
        name:
          type: string
          title: Name
        site:
          type: string
          title: Site
        sequence:
          type: string
          title: Sequence
        intended_use:
          type: string
          title: Intended Use
        licence:
          type: string
          title: Licence
        experimental:
          type: boolean
          title: Experimental
        accuracy:
          anyOf:
          - $ref: '#/components/schemas/Accuracy'
          - type: 'null'
        sha256:
          type: string
          title: Sha256
      type: object
      required:
      - name
      - site
      - sequence
      - intended_use
      - licence
      - experimental
      - accuracy
      - sha256
      title: ModelView
      description: A model, and what it is meant for.
    Rejection:
      properties:
        reason:
          type: string
          maxLength: 2000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Reason
      type: object
      required:
      - reason
      title: Rejection
      description: Why a CT must not be used.
    Role:
      type: string
      enum:
      - submitter
      - approver
      title: Role
      description: What a key may do. An approver may do all that a submitter may.
    SeriesChoice:
      properties:
        series:
          type: string
          title: Series
          description: Its ID, as `series` takes it
        description:
          type: string
          title: Description
        patient_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Patient Id
        patient_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Patient Name
        problem:
          anyOf:
          - type: string
          - type: 'null'
          title: Problem
          description: Why it cannot be converted, if its headers show that
      type: object
      required:
      - series
      - description
      - patient_id
      - patient_name
      - problem
      title: SeriesChoice
      description: One of an upload's several series or, for a model with several channels, one set of them.
    SeriesChoices:
      properties:
        series:
          items:
            $ref: '#/components/schemas/SeriesChoice'
          type: array
          title: Series
      type: object
      required:
      - series
      title: SeriesChoices
      description: The series to choose from.
    SkippedSeries:
      properties:
        series:
          type: string
          title: Series
        series_uid:
          type: string
          title: Series Uid
        description:
          type: string
          title: Description
        reason:
          type: string
          title: Reason
        job_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Job Id
        patient_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Patient Id
        patient_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Patient Name
      type: object
      required:
      - series
      - series_uid
      - description
      - reason
      - job_id
      - patient_id
      - patient_name
      title: SkippedSeries
      description: A series of a batch that does not fit the model. The `skipped` job keeps it on the worklist.
    State:
      type: string
      enum:
      - queued
      - running
      - succeeded
      - rejected
      - failed
      - cancelled
      - skipped
      title: State
      description: How far a job has got. A `skipped` one only records a series that a route or a batch passed over.
    TissueAccuracy:
      properties:
        mae_hu:
          type: number
          title: Mae Hu
        bias_hu:
          type: number
          title: Bias Hu
      additionalProperties: false
      type: object
      required:
      - mae_hu
      - bias_hu
      title: TissueAccuracy
      description: The error in one tissue of the real CT. The bias is synthetic minus real.
  securitySchemes:
    key:
      type: http
      scheme: bearer
