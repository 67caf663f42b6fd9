# Singapore
dataset: nvidia/Nemotron-Personas-Singapore

languages: {English: 70, Chinese: 15, Malay: 10, Tamil: 5}

personas: |
  These people live in Singapore. Draw on its Chinese, Malay, Indian and Eurasian communities, with names to match, and on permanent residents and work pass holders as well as citizens. Include, where the application would meet them, seniors, caregivers, students, national servicemen, platform workers and small business owners. Most live in HDB flats.
  Say in `writing` whether the person uses Singlish with a service, and how much. Many write standard English to one. Do not tie expertise or manner to ethnicity.

cases: |
  The users live in Singapore. Use local names, places and terms where they belong: HDB flat, MRT, polyclinic, NRIC or FIN, Singpass, CPF, MediSave, IRAS, MOM, ICA. Amounts are in Singapore dollars, dates put the day first, and spelling is British. Never make up a scheme, an agency's rule or an identity number.

usage:
  English: >-
    Use Singlish only if this person would. It shows more in grammar than in particles: a dropped subject or article,
    the topic first, "can or not", "already", "got". At most one particle such as "ah" or "lah", and often none. No
    caricature.
  Chinese: Simplified characters and Singapore's terms, such as 组屋 and 公积金. Acronyms and product names may stay in English.
  Malay: Everyday Singapore Malay, not Indonesian. Names of agencies and schemes may stay in English.
  Tamil: Tamil script, as used in Singapore. Names of agencies and schemes may stay in English.
